package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"
)

// A report goes to a file and to standard output as the run proceeds, so that a run that is
// killed keeps what it has.
type report struct {
	file     *os.File
	writeErr error
	begin    time.Time
	section  string

	passed, failed, incompleteSteps int
	// summary has a line for each section that was skipped, was incomplete or had a failure.
	summary []string
}

// A result is one comparison.
type result struct {
	ok                   bool
	gpu, what, want, got string
}

func newReport(dir string) (*report, error) {
	err := os.MkdirAll(dir, 0o755)
	if err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(dir, "gpu-check.txt"))
	if err != nil {
		return nil, err
	}
	return &report{file: file, begin: time.Now()}, nil
}

func (r *report) printf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	r.save(text)
	fmt.Print(text)
}

// save writes to the file only.
func (r *report) save(text string) {
	_, err := r.file.WriteString(text)
	if err != nil {
		r.writeErr = err
	}
}

func (r *report) heading(name string) {
	r.section = name
	r.printf("\n== %s (at %v)\n", name, time.Since(r.begin).Round(time.Second))
}

func (r *report) skipped(what string, reason error) {
	r.note(fmt.Sprintf("SKIPPED %s: %v", what, reason))
}

func (r *report) incomplete(what string, cause error) {
	r.incompleteSteps++
	r.note(fmt.Sprintf("ERROR %s: %v", what, cause))
}

// note prints a line now, and again in the summary.
func (r *report) note(line string) {
	r.printf("%s\n", line)
	r.summary = append(r.summary, line)
}

// results prints a table of comparisons. Of a long one, the terminal gets only the failures.
func (r *report) results(results []result) {
	const longTable = 20
	header := []string{"RESULT", "GPU", "WHAT", "EXPECTED", "COLLECTOR"}
	all := [][]string{header}
	failures := [][]string{header}
	for _, result := range results {
		row := []string{"ok", result.gpu, result.what, result.want, result.got}
		if !result.ok {
			row[0] = "FAIL"
			failures = append(failures, row)
		}
		all = append(all, row)
	}
	failed := len(failures) - 1
	r.failed += failed
	r.passed += len(results) - failed

	r.save(table(all))
	if len(results) <= longTable {
		fmt.Print(table(all))
	} else if failed > 0 {
		fmt.Print(table(failures))
	}
	if failed > 0 {
		r.note(fmt.Sprintf("FAILED %s: %d of %d comparisons", r.section, failed, len(results)))
	} else {
		r.printf("All %d comparisons agree.\n", len(results))
	}
}

// finish prints the summary, closes the file, and returns why the run counts as failed.
func (r *report) finish() error {
	r.heading("Summary")
	for _, line := range r.summary {
		r.printf("%s\n", line)
	}
	r.printf("%d passed, %d failed.\n", r.passed, r.failed)
	fmt.Printf("Saved the whole report as %s.\n", r.file.Name())

	errs := []error{r.writeErr, r.file.Close()}
	if r.failed > 0 {
		errs = append(errs, errors.New("some comparisons failed"))
	}
	if r.incompleteSteps > 0 {
		errs = append(errs, errors.New("some steps did not finish"))
	}
	return errors.Join(errs...)
}

// table aligns rows of cells.
func table(rows [][]string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush() // a strings.Builder takes every write
	return text.String()
}
