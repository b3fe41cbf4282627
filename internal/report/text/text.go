// Package text makes what users chose fit to be shown to an operator.
package text

import (
	"strconv"
	"strings"
)

// Safe escapes all that is not printable in a name, which could otherwise drive root's terminal.
func Safe(name string) string {
	var safe strings.Builder
	for _, r := range name {
		if strconv.IsPrint(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}
