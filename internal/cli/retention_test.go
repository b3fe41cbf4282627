package cli

import (
	"strings"
	"testing"
	"time"
)

func TestARetentionUnderADayIsRefusedWithTheRightSpelling(t *testing.T) {
	for typed, want := range map[string]string{
		"13m": "for 13 months write 403d", "2y": "for 2 years write 732d", "400": "for 400 days write 400d",
		"23h": "write at least 1d", "-1d": "must not be negative", "soon": "not a duration",
	} {
		var r retention
		if err := r.Set(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", typed, err)
		}
	}
	for typed, want := range map[string]time.Duration{"0": 0, "1d": 24 * time.Hour, "2w": 14 * 24 * time.Hour} {
		r := retention(1)
		if err := r.Set(typed); err != nil || time.Duration(r) != want {
			t.Errorf("%s: %v, %v", typed, time.Duration(r), err)
		}
	}
}
