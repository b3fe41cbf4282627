package main

import (
	"fmt"
	"math"
	"time"

	"gpu-textfile-collector/e2e/rig"
)

// powerTolerance allows for the power sensor, which lags and is read only now and then.
const powerTolerance = 0.15

// compareEnergy holds the counter's rise against nvidia-smi's power, and the accounts against the rise.
func (c *check) compareEnergy(span time.Duration) error {
	first, err := c.cycle()
	if err != nil {
		return err
	}
	begin := time.Now()
	var gpus []record
	watts := map[string][]float64{}
	for ; len(gpus) == 0 || time.Since(begin) < span; time.Sleep(span / 40) {
		if gpus, err = query("gpu", "uuid", "index", "power.draw"); err != nil {
			return err
		}
		for _, gpu := range gpus {
			if draw, ok := number(gpu["power.draw"]); ok {
				watts[gpu["uuid"]] = append(watts[gpu["uuid"]], draw)
			}
		}
	}
	last, err := c.cycle()
	if err != nil {
		return err
	}

	rise := func(selector string) float64 { return last.Sum(selector) - first.Sum(selector) }
	for _, gpu := range gpus {
		index, on := gpu["index"], "{"+onGPU(last, gpu)+"}"
		if len(last.Select("nvidia_energy_joules_total"+on)) == 0 {
			fmt.Fprintf(c.table, "skipped\t%s\tenergy\t\tno counter\n", index)
			continue
		}
		joules := rise("nvidia_energy_joules_total" + on)
		if samples := watts[gpu["uuid"]]; len(samples) > 0 {
			want, got := mean(samples), joules/(readAt(last)-readAt(first))
			c.report(result{math.Abs(got-want) <= powerTolerance*want, index, "energy against power", fmt.Sprintf("%.1f W", want), fmt.Sprintf("%.1f", got)})
		}
		credited, rest := rise(fmt.Sprintf("my_gpu_process_energy_joules{gpu=%q}", index)), rise("nvidia_energy_unattributed_joules_total"+on)
		c.report(result{math.Abs(credited+rest-joules) < 0.01, index, "credited + unattributed", fmt.Sprintf("%.3f J", joules), fmt.Sprintf("%.3f + %.3f", credited, rest)})
	}
	return nil
}

// readAt is the end of a cycle. The counter is read shortly before, by about as much each time.
func readAt(m rig.Metrics) float64 { return m.Sum("gpu_textfile_last_run_timestamp_seconds") }

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}
