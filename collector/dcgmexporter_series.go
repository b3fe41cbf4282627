package collector

import (
	"slices"
	"strconv"
	"strings"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/model"
)

// A dcgmSubject is what a series is about: a card or one of its MIG instances, and a holder if it has one.
type dcgmSubject struct {
	labels   dcgmLabels
	readings *backend.Readings
}

func collectDCGM(v *fold.View, s *sink) {
	list := s.options.DCGMExporter.List
	if list == nil {
		list = DefaultDCGMList()
	}
	metrics := make([]metric, len(list.metrics))
	for i, f := range list.metrics {
		if metrics[i] = *gauge(f.name, f.help); f.kind == "counter" {
			metrics[i].kind = f.kind
		}
	}
	holders := map[model.DeviceID][]allocation.Holder{}
	for _, row := range v.Rows {
		if row.Allocation != nil {
			holders[row.Device] = append(holders[row.Device], row.Allocation.Holder)
		}
	}
	// A GPU that is down has no readings, or only those of its health. Its Xid is what alerts wait for.
	for _, d := range v.Devices {
		if d.MIG != nil {
			continue
		}
		card, subjects := list.subjects(v, d.Card, holders)
		for i := range list.metrics {
			f, about := &list.metrics[i], subjects
			if f.scope == once {
				about = []dcgmSubject{card}
			}
			for _, subject := range about {
				if f.scope != ofInstance {
					subject.readings = card.readings
				}
				if f.name == dcgmXid {
					subject.labels = subject.labels.plus(xidLabels(v, d.Card)...)
				}
				s.putReading(&metrics[i], f.number(v, d.Card, subject.readings), d.Card.Minor, subject.labels.text)
			}
		}
	}
}

// subjects returns the card, which names a holder only if that has it alone, and then each holder
// of each of its MIG instances, or of the whole card.
func (l *DCGMList) subjects(v *fold.View, dev *backend.Device, holders map[model.DeviceID][]allocation.Holder) (card dcgmSubject, all []dcgmSubject) {
	card = dcgmSubject{l.cardLabels(v, dev), &dev.Readings}
	ofCard := holders[model.DeviceID{GPU: dev.UUID}]
	for i := range dev.Instances {
		instance := &dev.Instances[i]
		id := strconv.Itoa(instance.ID)
		subject := dcgmSubject{card.labels.plus("GPU_I_ID", id, "GPU_I_PROFILE", instance.Profile), &instance.Readings}
		all = append(all, subject.heldBy(slices.Concat(ofCard, holders[model.DeviceID{GPU: dev.UUID, Instance: id}]))...)
	}
	whole := card.heldBy(ofCard)
	if len(whole) == 1 {
		card = whole[0]
	}
	if all == nil {
		all = whole
	}
	return card, all
}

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

func (l *DCGMList) cardLabels(v *fold.View, dev *backend.Device) dcgmLabels {
	index := strconv.Itoa(dev.Index)
	pairs := []string{
		"gpu", index, "device", "nvidia" + index, "UUID", dev.UUID, "pci_bus_id", dev.PCIBusID, "modelName", dev.Name,
		"Hostname", v.Observed.Hostname, "hostname", v.Observed.Hostname, // dcgm-exporter renamed it
	}
	for _, f := range l.labels {
		if f.text != nil {
			pairs = append(pairs, f.name, f.text(v, dev))
		} else if r := f.number(v, dev, &dev.Readings); r.OK() {
			pairs = append(pairs, f.name, strconv.FormatFloat(r.Value, 'f', -1, 64))
		}
	}
	return dcgmLabels{}.plus(pairs...)
}

// dcgmLabels differ from series to series, in their names too.
type dcgmLabels struct {
	pairs [][2]string
	text  labelSet
}

// plus returns the labels with further names and values. Like dcgm-exporter, it leaves out the empty ones.
func (l dcgmLabels) plus(more ...string) dcgmLabels {
	pairs := slices.Clone(l.pairs)
	for i := 0; i < len(more); i += 2 {
		if more[i+1] != "" {
			pairs = append(pairs, [2]string(more[i:]))
		}
	}
	slices.SortFunc(pairs, func(a, b [2]string) int { return strings.Compare(a[0], b[0]) })
	text := make([]byte, 0, 512)
	for _, pair := range pairs {
		text = appendLabel(text, pair[0], pair[1])
	}
	return dcgmLabels{pairs, labelSet(text)}
}
