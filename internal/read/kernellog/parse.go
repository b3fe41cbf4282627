package kernellog

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"gpu-textfile-collector/internal/observed"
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

const fellOffTheBus = 79

// parseEvent reads a message from its start only: later parts hold a process's name, which
// any user can choose.
func parseEvent(text []byte) (observed.Xid, bool) {
	if rest, ok := bytes.CutPrefix(text, []byte("NVRM: ")); ok {
		if rest, ok := bytes.CutPrefix(rest, []byte("Xid (")); ok {
			xid, _, ok := parseCode(string(rest))
			return xid, ok
		}
		return parseCompanion(string(rest))
	}
	if rest, ok := bytes.CutPrefix(text, []byte("nvidia-nvswitch")); ok {
		if rest, ok := strings.CutPrefix(strings.TrimLeft(string(rest), "0123456789"), ": SXid ("); ok {
			return parseSwitch(rest)
		}
	}
	return observed.Xid{}, false
}

// parseCode reads "[PCI:]<address>[ <MIG instance>]): <code>, <detail>".
func parseCode(s string) (xid observed.Xid, detail string, ok bool) {
	where, rest, closed := strings.Cut(strings.TrimPrefix(s, "PCI:"), "): ")
	where, _, _ = strings.Cut(where, " ")
	code, detail, _ := strings.Cut(rest, ",")
	number, err := strconv.ParseUint(code, 10, 31)
	xid.Code = int(number)
	xid.Address, ok = parseAddress(where)
	return xid, detail, ok && closed && err == nil
}

// parseSwitch skips the lines that only add to an error, and repeat its code.
func parseSwitch(s string) (observed.Xid, bool) {
	xid, detail, ok := parseCode(s)
	xid.Switch = true
	switch {
	case strings.HasPrefix(detail, " Fatal"):
		xid.Fatal = true
	case strings.HasPrefix(detail, " Non-fatal"):
	default:
		ok = false
	}
	return xid, ok
}

func parseCompanion(s string) (observed.Xid, bool) {
	for _, form := range [][2]string{
		{"GPU at ", " has fallen off the bus"},
		{"GPU ", ": GPU has fallen off the bus"},
		{"The NVIDIA GPU ", `\x0a`},
	} {
		rest, ok := strings.CutPrefix(s, form[0])
		where, _, found := strings.Cut(rest, form[1])
		if address, valid := parseAddress(where); ok && found && valid && strings.Contains(rest, "fallen off the bus") {
			return observed.Xid{Address: address, Code: fellOffTheBus, Companion: true}, true
		}
	}
	return observed.Xid{}, false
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
