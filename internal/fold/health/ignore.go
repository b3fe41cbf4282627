package health

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const xidPrefix = Xid + ":"

// Ignore lists the problems that do not count: by name, or as "xid:109" for one code.
type Ignore []string

// Set adds the value of a flag, which may hold several, separated by commas.
func (ig *Ignore) Set(value string) error {
	isSeparator := func(r rune) bool { return r == ',' || r == ' ' }
	for word := range strings.FieldsFuncSeq(value, isSeparator) {
		digits, isXid := strings.CutPrefix(word, xidPrefix)
		code, err := strconv.ParseUint(digits, 10, 31)
		switch {
		case isXid && err == nil:
			*ig = append(*ig, fmt.Sprint(xidPrefix, code))
		case slices.Contains(Names(), word):
			*ig = append(*ig, word)
		default:
			return fmt.Errorf("unknown problem %q; valid: %s, or one Xid as in xid:109", word, strings.Join(Names(), ", "))
		}
	}
	return nil
}

func (ig *Ignore) String() string { return strings.Join(*ig, ",") }

// IsCumulative tells kingpin that the flag may be repeated.
func (*Ignore) IsCumulative() bool { return true }

func (ig *Ignore) hasXid(code string) bool { return slices.Contains(*ig, xidPrefix+code) }

// covers reports whether a problem is ignored by its name, or by every Xid behind it.
func (ig *Ignore) covers(p Problem) bool {
	if slices.Contains(*ig, p.Name) {
		return true
	}
	codes := strings.Fields(p.Xids)
	return len(codes) > 0 && !slices.ContainsFunc(codes, func(code string) bool { return !ig.hasXid(code) })
}
