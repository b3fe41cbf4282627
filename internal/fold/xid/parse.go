package xid

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

// A record is one entry of /dev/kmsg: "priority,sequence,microseconds,flags[,more];text".
type record struct {
	sequence, micros uint64
	// kernel is false for what user space wrote, which cannot use facility 0.
	kernel bool
	text   []byte
}

func parseRecord(line []byte) (r record, ok bool) {
	header, text, ok := bytes.Cut(line, []byte(";"))
	var numbers [3]uint64
	for i := range numbers {
		var field []byte
		var err error
		field, header, _ = bytes.Cut(header, []byte(","))
		if numbers[i], err = strconv.ParseUint(string(field), 10, 63); err != nil {
			return r, false
		}
	}
	text, _, _ = bytes.Cut(text, []byte("\n"))
	return record{sequence: numbers[1], micros: numbers[2], kernel: numbers[0]>>3 == 0, text: text}, ok
}

// An event is one error in the log.
type event struct {
	Key
	// companion marks the prose that says a GPU fell off the bus, with or without an Xid 79.
	companion bool
}

const fellOffTheBus = 79

// parseEvent reads a message from its start only: later parts hold a process's name, which
// any user can choose.
func parseEvent(text []byte) (event, bool) {
	if rest, ok := bytes.CutPrefix(text, []byte("NVRM: ")); ok {
		if rest, ok := bytes.CutPrefix(rest, []byte("Xid (")); ok {
			key, _, ok := parseCode(string(rest))
			key.Class = classOf(key.Code)
			return event{Key: key}, ok
		}
		return parseCompanion(string(rest))
	}
	if rest, ok := bytes.CutPrefix(text, []byte("nvidia-nvswitch")); ok {
		if rest, ok := strings.CutPrefix(strings.TrimLeft(string(rest), "0123456789"), ": SXid ("); ok {
			return parseSwitch(rest)
		}
	}
	return event{}, false
}

// parseCode reads "[PCI:]<address>[ <MIG instance>]): <code>, <detail>".
func parseCode(s string) (key Key, detail string, ok bool) {
	where, rest, closed := strings.Cut(strings.TrimPrefix(s, "PCI:"), "): ")
	where, _, _ = strings.Cut(where, " ")
	code, detail, _ := strings.Cut(rest, ",")
	number, err := strconv.ParseUint(code, 10, 31)
	key.Code = int(number)
	key.Address, ok = parseAddress(where)
	return key, detail, ok && closed && err == nil
}

// parseSwitch skips the lines that only add to an error, and repeat its code.
func parseSwitch(s string) (event, bool) {
	key, detail, ok := parseCode(s)
	key.Switch = true
	switch {
	case strings.HasPrefix(detail, " Fatal"):
		key.Class = Hardware
	case strings.HasPrefix(detail, " Non-fatal"):
		key.Class = Informational
	default:
		ok = false
	}
	return event{Key: key}, ok
}

func parseCompanion(s string) (event, bool) {
	for _, form := range [][2]string{
		{"GPU at ", " has fallen off the bus"},
		{"GPU ", ": GPU has fallen off the bus"},
		{"The NVIDIA GPU ", `\x0a`},
	} {
		rest, ok := strings.CutPrefix(s, form[0])
		where, _, found := strings.Cut(rest, form[1])
		if address, valid := parseAddress(where); ok && found && valid && strings.Contains(rest, "fallen off the bus") {
			return event{Key: Key{Address: address, Code: fellOffTheBus, Class: Hardware}, companion: true}, true
		}
	}
	return event{}, false
}

// parseAddress spells a PCI address as nvidia-smi does. Xid lines leave out the function.
func parseAddress(s string) (string, bool) {
	s, function, dotted := strings.Cut(s, ".")
	if !dotted {
		function = "0"
	}
	parts := append(strings.Split(s, ":"), function)
	if len(parts) != 4 {
		return "", false
	}
	var n [4]uint64
	for i, bits := range []int{32, 8, 8, 3} {
		var err error
		if n[i], err = strconv.ParseUint(parts[i], 16, bits); err != nil {
			return "", false
		}
	}
	return fmt.Sprintf("%08X:%02X:%02X.%X", n[0], n[1], n[2], n[3]), true
}
