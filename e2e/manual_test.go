package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

// anchors returns the names by which a link can reach the headings of a Markdown page.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range matches(`(?m)^#+ (.*)$`, rig.ReadFile(page)) {
		words := punctuation.ReplaceAllString(strings.ToLower(heading), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func TestEveryLinkInTheManualHasItsTarget(t *testing.T) {
	pages := slices.Concat(rig.Get(filepath.Glob(rig.Repo("*.md"))), rig.Get(filepath.Glob(rig.Repo("docs/*.md"))))
	if len(pages) == 0 {
		t.Fatal("found no pages")
	}
	for _, page := range pages {
		for _, link := range matches(`\]\(([^):\s]+)\)`, rig.ReadFile(page)) {
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", page, link, err)
				continue
			}
			if anchor != "" && !slices.Contains(anchors(target), anchor) {
				t.Errorf("%s links to %s, which has no such heading", page, link)
			}
		}
	}
}
