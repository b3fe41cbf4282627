package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// smi runs nvidia-smi. It only ever asks.
type smi struct {
	runner *runner
	// broken has the optional commands that have failed. They are not tried again, as each try
	// may hang.
	broken map[string]error
}

// A record is what nvidia-smi says about one GPU or process, by field.
type record map[string]string

// gpus returns the fields of each GPU, with its uuid and index.
func (s *smi) gpus(ctx context.Context, fields ...string) ([]record, error) {
	gpus, err := s.query(ctx, "gpu", append([]string{"uuid", "index"}, fields...))
	if len(gpus) == 0 {
		return nil, cmp.Or(err, errors.New("nvidia-smi lists no GPU"))
	}
	return gpus, err
}

// processes returns the compute processes.
func (s *smi) processes(ctx context.Context) ([]record, error) {
	return s.query(ctx, "compute-apps", []string{"gpu_uuid", "pid", "used_gpu_memory"})
}

// query accepts any answer that has a record: nvidia-smi adds a warning and fails if one GPU is
// lost or has a corrupt infoROM, but still lists the others.
func (s *smi) query(ctx context.Context, subject string, fields []string) ([]record, error) {
	text, err := s.runner.output(ctx, "nvidia-smi", "--query-"+subject+"="+strings.Join(fields, ","), "--format=csv,noheader")
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	records, parseErr := parseCSV(text, fields)
	if len(records) > 0 {
		return records, nil
	}
	return nil, cmp.Or(err, parseErr)
}

// parseCSV reads lines that start with a GPU's UUID. The error is for one of those that does not fit.
func parseCSV(text string, fields []string) (records []record, err error) {
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "GPU-") {
			continue
		}
		values := strings.Split(strings.TrimSpace(line), ", ")
		if len(values) != len(fields) {
			err = fmt.Errorf("nvidia-smi gave %d values for %d fields: %q", len(values), len(fields), line)
			continue
		}
		r := record{}
		for i, field := range fields {
			r[field] = values[i]
		}
		records = append(records, r)
	}
	return records, err
}

// optional returns the output of a command that not every driver or card has, or "".
func (s *smi) optional(ctx context.Context, command string) string {
	if s.broken[command] != nil {
		return ""
	}
	text, err := s.runner.output(ctx, "nvidia-smi", strings.Fields(command)...)
	if err != nil && ctx.Err() == nil {
		s.broken[command] = err
	}
	return text
}

// number reads a value such as "81559 MiB", "P0" or "Enabled". It is false for "[N/A]" and the like.
func number(value string) (float64, bool) {
	switch value {
	case "Enabled", "Active", "Yes":
		return 1, true
	case "Disabled", "Not Active", "No":
		return 0, true
	}
	n, err := strconv.ParseFloat(firstWord(strings.TrimPrefix(value, "P")), 64)
	return n, err == nil
}

// isMissing reports whether a text stands for no value, as "N/A" and "[Unknown Error]" do.
func isMissing(value string) bool {
	return value == "" || value == "N/A" || strings.HasPrefix(value, "[")
}

func firstWord(text string) string {
	word, _, _ := strings.Cut(text, " ")
	return word
}
