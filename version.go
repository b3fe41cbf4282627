package main

import (
	_ "embed"
	"strings"
)

//go:embed CHANGELOG.md
var changelog string

// changelogVersion returns the version in the changelog's first heading, for builds that do not
// use make. scripts/version.sh reads the same heading, and can add the commit.
func changelogVersion() string {
	_, rest, _ := strings.Cut(changelog, "\n## ")
	heading, _, _ := strings.Cut(rest, "\n")
	number, date, _ := strings.Cut(heading, " ")
	if date == "(unreleased)" {
		return number + "~dev"
	}
	return number
}
