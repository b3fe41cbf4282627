package text

import "testing"

func TestSafe(t *testing.T) {
	for name, want := range map[string]string{
		`it's "plain" \ 訓練`: `it's "plain" \ 訓練`,
		"\x1b[2J\r\n":       `\x1b[2J\r\n`,
		"\u009b\u202e":      `\u009b\u202e`,
		"\xff":              "\uFFFD",
	} {
		if got := Safe(name); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}
