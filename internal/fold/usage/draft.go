package usage

import (
	"errors"
	"strconv"
	"strings"
)

// A Draft is a record in the state.
type Draft struct {
	Entry
	// Device is a position in the state's Devices.
	Device int
	// ChangedAt is in seconds on the boot clock.
	ChangedAt int64
	// Ended is set if the workload has given the device back.
	Ended bool
}

// fields lists a draft in the order of its text. A new field goes at the end.
func (d *Draft) fields() [22]any {
	return [...]any{
		&d.Number, &d.Device, &d.ChangedAt, &d.Ended, &d.Start, &d.End,
		&d.Kind, &d.Workload, &d.Namespace, &d.User, &d.Account,
		(*int64)(&d.Allocated), (*int64)(&d.Idle), (*int64)(&d.Time), (*int64)(&d.Sampled), (*int64)(&d.Busy),
		&d.Metered, &d.Energy, &d.Apportioned, &d.Held, &d.Memory, &d.Xids,
	}
}

// MarshalText writes the fields with commas between them. Every run of the timer loads all
// drafts, and as JSON objects those of 1,000 pods would take 5 ms.
func (d *Draft) MarshalText() ([]byte, error) {
	text := make([]byte, 0, 192)
	for _, field := range d.fields() {
		switch field := field.(type) {
		case *string:
			if strings.ContainsFunc(*field, func(c rune) bool { return c == ',' || c == '"' || c > '~' }) {
				text = strconv.AppendQuote(text, *field)
			} else {
				text = append(text, *field...)
			}
		case *bool:
			if *field {
				text = append(text, '1')
			}
		case *int:
			text = strconv.AppendInt(text, int64(*field), 10)
		case *int64:
			text = strconv.AppendInt(text, *field, 10)
		case *uint64:
			text = strconv.AppendUint(text, *field, 10)
		}
		text = append(text, ',')
	}
	return text[:len(text)-1], nil
}

// UnmarshalText leaves out the fields that a later release has added.
func (d *Draft) UnmarshalText(text []byte) (err error) {
	rest := string(text)
	for _, field := range d.fields() {
		quoted := ""
		if strings.HasPrefix(rest, `"`) {
			quoted, _ = strconv.QuotedPrefix(rest) // if it is not closed, it is a plain name
		}
		var word string
		word, rest, _ = strings.Cut(rest[len(quoted):], ",")
		switch field := field.(type) {
		case *string:
			if *field = word; quoted != "" {
				*field, err = strconv.Unquote(quoted)
			}
		case *bool:
			*field = word == "1"
		case *int:
			*field, err = strconv.Atoi(word)
		case *int64:
			*field, err = strconv.ParseInt(word, 10, 64)
		case *uint64:
			*field, err = strconv.ParseUint(word, 10, 64)
		}
		if err != nil {
			return errors.New("a usage record is damaged")
		}
	}
	return nil
}
