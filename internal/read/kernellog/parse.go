package kernellog

import (
	"bytes"
	"strconv"
	"strings"

	"gpu-textfile-collector/internal/observed"
)

const (
	fellOffTheBus = 79
	adapterPrefix = "mlx5_core "
)

// A record is one entry of /dev/kmsg: "priority,sequence,microseconds,flags[,more];text".
type record struct {
	sequence, micros uint64
	// kernel is false for what user space wrote, which cannot use facility 0.
	kernel bool
	// text runs on into the lines that describe the device.
	text []byte
}

// parseRecord runs for every record in the log, so it allocates nothing and looks at no text.
func parseRecord(line []byte) (record, bool) {
	var numbers [3]uint64
	at := 0
	for i := range numbers {
		start := at
		for ; at < len(line) && line[at]-'0' <= 9; at++ {
			numbers[i] = numbers[i]*10 + uint64(line[at]-'0')
		}
		if digits := at - start; digits == 0 || digits > 18 || at == len(line) || line[at] != ',' {
			return record{}, false
		}
		at++
	}
	_, text, ok := bytes.Cut(line[at:], []byte(";"))
	return record{sequence: numbers[1], micros: numbers[2], kernel: numbers[0]>>3 == 0, text: text}, ok
}

// driverMessage returns a record's message if one of NVIDIA's drivers wrote it.
func (r record) driverMessage() (string, bool) {
	startsWith := func(prefix string) bool { return bytes.HasPrefix(r.text, []byte(prefix)) }
	fromDriver := startsWith("NVRM: ") || startsWith("nvidia-nvswitch") || startsWith(adapterPrefix)
	if !r.kernel || !fromDriver {
		return "", false
	}
	text, _, _ := bytes.Cut(r.text, []byte("\n"))
	return string(text), true
}

// parseXid goes by the start of a message: later parts hold a process's name, which any user can choose.
func parseXid(message string) (observed.XidKind, bool) {
	if rest, ok := strings.CutPrefix(message, "NVRM: Xid ("); ok {
		xid, detail, ok := parseCode(rest)
		if pid, found := strings.CutPrefix(detail, " pid="); found {
			pid, _, _ = strings.Cut(pid, ",")
			xid.PID = number(pid)
		}
		// The driver's word follows the name, so the last one counts.
		xid.NonFatal = strings.LastIndex(detail, " Nonfatal") > strings.LastIndex(detail, " Fatal")
		return xid, ok
	}
	if rest, ok := strings.CutPrefix(message, "NVRM: "); ok {
		return parseCompanion(rest)
	}
	rest, ok := strings.CutPrefix(strings.TrimLeft(strings.TrimPrefix(message, "nvidia-nvswitch"), "0123456789"), ": SXid (")
	xid, detail, valid := parseCode(rest)
	xid.Switch = true
	xid.NonFatal = strings.HasPrefix(detail, " Non-fatal")
	xid.ShutsDown = strings.Contains(detail, "Shutting Down")
	// These lines only add to an error, and repeat its code.
	addition := strings.HasPrefix(detail, " Severity") || strings.HasPrefix(detail, " Data {")
	return xid, ok && valid && !addition
}

// parseCode reads "[PCI:]<address>[ GPU-I:<instance> ...]): <code>, <detail>".
func parseCode(s string) (xid observed.XidKind, detail string, ok bool) {
	where, rest, closed := strings.Cut(strings.TrimPrefix(s, "PCI:"), "): ")
	where, instance, _ := strings.Cut(where, " ")
	if instance, ok := strings.CutPrefix(instance, "GPU-I:"); ok {
		instance, _, _ = strings.Cut(instance, " ")
		xid.Instance = strconv.Itoa(number(instance))
	}
	code, detail, _ := strings.Cut(rest, ",")
	value, err := strconv.ParseUint(code, 10, 31)
	xid.Code = int(value)
	xid.Address, ok = observed.PCIAddress(where)
	return xid, detail, ok && closed && err == nil
}

// number returns 0 for a text that is no number.
func number(s string) int {
	n, err := strconv.ParseUint(s, 10, 31)
	if err != nil {
		return 0
	}
	return int(n)
}

func parseCompanion(s string) (observed.XidKind, bool) {
	for _, form := range [][2]string{
		{"GPU at ", " has fallen off the bus"},
		{"GPU ", ": GPU has fallen off the bus"},
		{"The NVIDIA GPU ", `\x0a`},
	} {
		if address, ok := addressBetween(s, form[0], form[1]); ok && strings.Contains(s, "fallen off the bus") {
			return observed.XidKind{Address: address, Code: fellOffTheBus, Companion: true}, true
		}
	}
	return observed.XidKind{}, false
}

// parseFailedStart returns the address in either of the two lines about a GPU that did not start.
func parseFailedStart(message string) (string, bool) {
	if address, ok := addressBetween(message, "NVRM: GPU ", ": RmInitAdapter failed"); ok {
		return address, true
	}
	return addressBetween(message, "NVRM: GPU ", ": rm_init_adapter failed")
}

// parseAdapterFault returns the address in a line that says that an mlx5 adapter has stopped working.
func parseAdapterFault(message string) (string, bool) {
	says := func(words string) bool { return strings.Contains(message, words) }
	fatal := says("device's health compromised") ||
		says("timeout. Will cause a leak of a command resource") ||
		says("unrecoverable hardware error") ||
		(says("Fatal error ") && says(" detected"))
	if !fatal {
		return "", false
	}
	return addressBetween(message, adapterPrefix, ": ")
}

func addressBetween(s, prefix, suffix string) (string, bool) {
	rest, starts := strings.CutPrefix(s, prefix)
	where, _, ends := strings.Cut(rest, suffix)
	if !starts || !ends {
		return "", false
	}
	return observed.PCIAddress(where)
}
