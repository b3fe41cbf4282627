package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A record is one line of nvidia-smi's answer, by field.
type record map[string]string

// query asks nvidia-smi about each "gpu", or each of the "compute-apps".
func query(subject string, fields ...string) ([]record, error) {
	text, err := output("nvidia-smi", "--query-"+subject+"="+strings.Join(fields, ","), "--format=csv,noheader")
	var records []record
	for line := range strings.Lines(text) {
		values := strings.Split(strings.TrimSpace(line), ", ")
		if len(values) != len(fields) {
			return nil, fmt.Errorf("nvidia-smi gave %d values for %d fields: %q", len(values), len(fields), line)
		}
		r := record{}
		for i, field := range fields {
			r[field] = values[i]
		}
		records = append(records, r)
	}
	if err == nil && subject == "gpu" && len(records) == 0 {
		err = errors.New("nvidia-smi lists no GPU")
	}
	return records, err
}

// number reads a value such as "81559 MiB", "P0" or "Enabled". It is false for "[N/A]" and its kin.
func number(value string) (float64, bool) {
	switch value {
	case "Enabled", "Active", "Yes":
		return 1, true
	case "Disabled", "Not Active", "No":
		return 0, true
	}
	digits, _, _ := strings.Cut(strings.TrimPrefix(value, "P"), " ")
	n, err := strconv.ParseFloat(digits, 64)
	return n, err == nil
}
