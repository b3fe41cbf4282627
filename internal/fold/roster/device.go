package roster

import (
	"strconv"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
)

// A Device is a whole GPU or a MIG instance.
type Device struct {
	model.DeviceID
	Card *backend.Device
	// MIG is nil for a whole GPU.
	MIG *backend.Instance
	// Ratio is its fraction of the card, by compute slices. It is 0 if that is unknown.
	Ratio float64
}

// Readings returns the readings of the MIG instance, or of the whole GPU.
func (d *Device) Readings() *backend.Readings {
	if d.MIG != nil {
		return &d.MIG.Readings
	}
	return &d.Card.Readings
}

// Devices lists each GPU that has a UUID, up or down, followed by its MIG instances.
func Devices(gpus []backend.Device) []Device {
	devices := make([]Device, 0, len(gpus))
	for i := range gpus {
		card := &gpus[i]
		if card.UUID == "" {
			continue
		}
		devices = append(devices, Device{DeviceID: model.DeviceID{GPU: card.UUID}, Card: card, Ratio: 1})
		for j := range card.Instances {
			instance := &card.Instances[j]
			id := model.DeviceID{GPU: card.UUID, Instance: strconv.Itoa(instance.ID)}
			d := Device{DeviceID: id, Card: card, MIG: instance}
			if card.Slices > 0 {
				d.Ratio = min(float64(d.MIG.Slices)/float64(card.Slices), 1)
			}
			devices = append(devices, d)
		}
	}
	return devices
}
