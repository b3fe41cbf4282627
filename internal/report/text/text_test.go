package text

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
)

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

func TestShortenKeepsBothEndsAndWholeLetters(t *testing.T) {
	for name, want := range map[string]string{
		"twelve-bytes":       "twelve-bytes",
		"train-resnet-50-17": "train-..0-17",
		"学習ジョブの長い名前":         "学習ジ..名前",
		"a学習ジョブの長い名前b":       "a学習..名前b",
	} {
		if got := shorten(name, 12); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestWriteJSONEscapesWhatIsNotPrintable(t *testing.T) {
	const name = "訓練 \u009b\u202e\U000e0001\x1b"
	var out strings.Builder
	var decoded string
	err := errors.Join(WriteJSON(&out, name), json.Unmarshal([]byte(out.String()), &decoded))
	if want := `"訓練 \u009b\u202e\udb40\udc01\u001b"` + "\n"; err != nil || out.String() != want || decoded != name {
		t.Errorf("got %s, which reads as %q: %v", out.String(), decoded, err)
	}
}

func TestTableShortensAndThenDrops(t *testing.T) {
	columns := []Column{{Title: "NAME", MinWidth: 40}, {Title: "EMPTY"}, {Title: "NOTE", DropOrder: 1}, {Title: "N", AlignRight: true}}
	rows := [][]Cell{{{Text: strings.Repeat("n", 45)}, {}, {Text: "ten letters"}, {Text: "100"}}}
	for width, want := range map[int]string{
		Unlimited: strings.Repeat("n", 45) + "  ten letters  100",
		58:        strings.Repeat("n", 22) + ".." + strings.Repeat("n", 16) + "  ten letters  100",
		57:        strings.Repeat("n", 45) + "  100",
	} {
		page := NewPage(Screen{Columns: width})
		page.Table(columns, rows)
		if got := page.Lines()[1]; got != want {
			t.Errorf("in %d columns:\n got %s\nwant %s", width, got, want)
		}
	}
}

func TestAParagraphKeepsACommandOnOneLine(t *testing.T) {
	page := NewPage(Screen{Columns: 50})
	page.Paragraph(Cell{}, "drain the GPU and its peers, then run `nvidia-smi --gpu-reset`, or `a command that is longer than any line of this screen`")
	want := []string{
		"drain the GPU and its peers, then run",
		"    `nvidia-smi --gpu-reset`, or `a command that",
		"    is longer than any line of this screen`",
	}
	if got := page.Lines(); !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}
