package demo

import (
	"fmt"
	"time"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/sample"
)

// earlierBoots is how far the records reach back before the simulated boot.
const earlierBoots = 28 * 24 * time.Hour

// WriteHistory stores the records and events of the weeks before the host's boot. They are made
// up directly, since simulating each of their cycles would take minutes.
func WriteHistory(dataDir string, now time.Time) error {
	kinds := []string{model.KindSlurmJob, model.KindPod, model.KindUnit, model.KindPod}
	past := sample.Host{Name: hostname, FirstJob: 42000, Unlucky: true}
	for slot, c := range cards() {
		card := sample.Card{
			Device: model.Device{DeviceID: model.DeviceID{GPU: c.uuid}, Index: fmt.Sprint(slot), Minor: fmt.Sprint(slot), PCIBusID: c.bus, Model: c.name},
			Serial: serial(slot), IdleWatts: c.idleWatts, MaxWatts: c.maxWatts, MemoryBytes: c.mebibytes * mebibyte,
		}
		for _, instance := range c.instances {
			card.MIG = append(card.MIG, fmt.Sprint(instance.ID))
		}
		past.Queues = append(past.Queues, sample.Queue{Kind: kinds[slot], Cards: []sample.Card{card}})
	}

	boot := now.Add(-age).Truncate(time.Second)
	return past.History(boot.Add(-earlierBoots), boot).Store(dataDir)
}

func serial(slot int) string { return fmt.Sprintf("DEMO%09d", slot) }
