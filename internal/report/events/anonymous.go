package events

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/write/history"
)

const removed = "<removed>"

// RemoveUsers takes people, programs and workloads out of the events, and out of their texts.
func RemoveUsers(lines []history.Line) {
	pid := regexp.MustCompile(`\bpid=\d+`)
	// The kernel keeps 15 bytes of a program's name, and escapes those that are not printable. The
	// name may contain commas, so all up to the last comma within that length goes.
	program := regexp.MustCompile(`\bname=(?:(?:\\x[0-9a-f]{2}|.){0,15}(?:,|$)|[^,]*)`)
	for i := range lines {
		e := &lines[i].Event
		for _, words := range []*string{&e.Line, &e.Detail} {
			*words = pid.ReplaceAllString(*words, "pid="+removed)
			*words = removeProgram(*words, e.Users, program)
			*words = removeWords(*words, namesOf(e.Users))
		}
		e.Users = nil
		e.PID = 0
	}
}

// removeProgram removes no more than the name, if the event knows it.
func removeProgram(words string, users []health.User, program *regexp.Regexp) string {
	return program.ReplaceAllStringFunc(words, func(match string) string {
		for _, user := range users {
			if rest, ok := strings.CutPrefix(match, "name="+user.Program+","); ok && user.Program != "" {
				return "name=" + removed + "," + rest
			}
		}
		if strings.HasSuffix(match, ",") {
			return "name=" + removed + ","
		}
		return "name=" + removed
	})
}

// namesOf leaves out plain numbers: job 48 must not take the code out of "Xid 48". The longest come first.
func namesOf(users []health.User) (names []string) {
	for _, u := range users {
		names = append(names, u.Program, u.User, u.Name, u.Namespace, u.Account, u.PodUID)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return strings.Trim(name, "0123456789") == "" })
	slices.SortFunc(names, func(a, b string) int { return len(b) - len(a) })
	return names
}

// removeWords removes names where they are not part of a longer word.
func removeWords(words string, names []string) string {
	isInWord := func(at int) bool {
		return at >= 0 && at < len(words) && (unicode.IsLetter(rune(words[at])) || unicode.IsDigit(rune(words[at])))
	}
	var kept strings.Builder
	for at := 0; at < len(words); {
		found := slices.IndexFunc(names, func(name string) bool {
			return strings.HasPrefix(words[at:], name) && !isInWord(at-1) && !isInWord(at+len(name))
		})
		if found < 0 {
			kept.WriteByte(words[at])
			at++
			continue
		}
		kept.WriteString(removed)
		at += len(names[found])
	}
	return kept.String()
}
