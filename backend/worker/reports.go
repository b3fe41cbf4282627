package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"os"
	"time"
)

// A reportReader decodes a worker's reports, for a limited time in each round.
type reportReader struct {
	pipe    *os.File
	decoder *gob.Decoder

	ctx context.Context
	// left is the time that remains. It is spent in steps, and no step counts as longer than it
	// was meant to be. So a pause of this process, as by SIGSTOP, is not blamed on the driver.
	left, step time.Duration
}

func newReportReader(pipe *os.File) *reportReader {
	r := &reportReader{pipe: pipe}
	r.decoder = gob.NewDecoder(r)
	return r
}

// begin starts a round, and returns the function that ends it.
func (r *reportReader) begin(ctx context.Context, timeout time.Duration) (end func() bool) {
	r.ctx = ctx
	r.left = timeout
	r.step = timeout/10 + 1
	return context.AfterFunc(ctx, func() { _ = r.pipe.SetReadDeadline(time.Unix(0, 1)) })
}

func (r *reportReader) next() (report, error) {
	var next report
	err := r.decoder.Decode(&next)
	return next, err
}

// Read feeds the decoder.
func (r *reportReader) Read(buf []byte) (int, error) {
	for r.left > 0 {
		begin := time.Now()
		step := min(r.left, r.step)
		_ = r.pipe.SetReadDeadline(begin.Add(step)) // pipes support deadlines
		if r.ctx.Err() != nil {
			break
		}
		n, err := r.pipe.Read(buf)
		r.left -= min(time.Since(begin), step)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
	}
	return 0, os.ErrDeadlineExceeded
}
