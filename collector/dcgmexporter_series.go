package collector

import (
	"slices"
	"strconv"

	dto "github.com/prometheus/client_model/go"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/model"
)

// A dcgmSubject is what a series describes: a card or a MIG instance, with its holder if it has one.
type dcgmSubject struct {
	labels   labelSet
	readings *backend.Readings
}

func collectDCGM(v *fold.View, s *sink) {
	list := s.options.DCGMExporter.List
	if list == nil {
		list = DefaultDCGMList()
	}
	metrics := make([]metric, len(list.metrics))
	for i, f := range list.metrics {
		metrics[i] = metric{name: f.name, help: f.help, kind: f.kind}
	}
	holders := map[model.DeviceID][]allocation.Holder{}
	for _, row := range v.Rows {
		if row.Allocation != nil {
			holders[row.Device] = append(holders[row.Device], row.Allocation.Holder)
		}
	}
	// GPUs that are down are included: they have few readings or none, but alerts need their Xid.
	for _, d := range v.Devices {
		if d.MIG != nil {
			continue
		}
		card, subjects := list.subjects(v, d.Card, holders)
		for i := range list.metrics {
			f := &list.metrics[i]
			fieldSubjects := subjects
			if f.scope == scopeOnce {
				fieldSubjects = []dcgmSubject{card}
			}
			for _, subject := range fieldSubjects {
				if f.scope != scopePerInstance {
					subject.readings = card.readings
				}
				if f.isXid() {
					subject.labels = subject.labels.plus(xidLabels(v, d.Card)...)
				}
				s.putReading(&metrics[i], f.number(v, d.Card, subject.readings), d.Card.Minor, subject.labels)
			}
		}
	}
}

// subjects returns the card itself, which has holder labels only if it has exactly one holder.
// It also returns one subject for each holder of each MIG instance, or without MIG of the card.
func (l *DCGMList) subjects(v *fold.View, dev *backend.Device, holders map[model.DeviceID][]allocation.Holder) (card dcgmSubject, all []dcgmSubject) {
	card = dcgmSubject{l.cardLabels(v, dev), &dev.Readings}
	cardHolders := holders[model.DeviceID{GPU: dev.UUID}]
	for i := range dev.Instances {
		instance := &dev.Instances[i]
		id := strconv.Itoa(instance.ID)
		subject := dcgmSubject{card.labels.plus("GPU_I_ID", id, "GPU_I_PROFILE", instance.Profile), &instance.Readings}
		instanceHolders := holders[model.DeviceID{GPU: dev.UUID, Instance: id}]
		all = append(all, subject.heldBy(slices.Concat(cardHolders, instanceHolders))...)
	}
	whole := card.heldBy(cardHolders)
	if len(whole) == 1 {
		card = whole[0]
	}
	if all == nil {
		all = whole
	}
	return card, all
}

// heldBy returns a copy of the subject for each holder, or the subject itself if it has none.
func (s dcgmSubject) heldBy(holders []allocation.Holder) (each []dcgmSubject) {
	for _, h := range holders {
		if h.Kind == model.KindPod {
			each = append(each, dcgmSubject{s.labels.plus("pod", h.Name, "namespace", h.Namespace, "container", h.Container), s.readings})
		} else {
			each = append(each, dcgmSubject{s.labels.plus("hpc_job", h.Name), s.readings})
		}
	}
	if each == nil {
		return []dcgmSubject{s}
	}
	return each
}

func (l *DCGMList) cardLabels(v *fold.View, dev *backend.Device) labelSet {
	index := strconv.Itoa(dev.Index)
	pairs := []string{
		"gpu", index, "device", "nvidia" + index, "UUID", dev.UUID, "pci_bus_id", dev.PCIBusID, "modelName", dev.Name,
		"Hostname", v.Observed.Hostname, "hostname", v.Observed.Hostname, // dcgm-exporter has used both names
	}
	for _, f := range l.labels {
		if f.text != nil {
			pairs = append(pairs, f.name, f.text(v, dev))
		} else if r := f.number(v, dev, &dev.Readings); r.OK() {
			pairs = append(pairs, f.name, strconv.FormatFloat(r.Value, 'f', -1, 64))
		}
	}
	return labelSet{}.plus(pairs...)
}

// plus returns a copy with more labels, given as name, value, name, value and so on. Like
// dcgm-exporter, it leaves out labels with an empty value.
func (set labelSet) plus(namesAndValues ...string) labelSet {
	set = slices.Clone(set)
	for pair := range slices.Chunk(namesAndValues, 2) {
		if pair[1] != "" {
			set = append(set, &dto.LabelPair{Name: new(pair[0]), Value: new(pair[1])})
		}
	}
	set.sort()
	return set
}
