package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"gpu-textfile-collector/internal/read/host"
)

const (
	defaultsFlag  = "defaults-file"
	defaultsPath  = "/etc/default/" + program
	defaultsLimit = 64 << 10
)

// expandDefaults inserts the flags of a defaults file after the flag that names it. The
// program reads the file itself, because systemd silently skips a line that it does not
// understand, and because doctor must see the same flags as the units.
func expandDefaults(args []string) (expanded []string, path string, err error) {
	at, path := findDefaults(args)
	if at < 0 {
		return args, "", nil
	}
	if path == "" {
		return nil, "", fmt.Errorf("--%s is empty; name a file, or %s for none", defaultsFlag, os.DevNull)
	}
	data, err := host.ReadFile(path, defaultsLimit)
	countsAsEmpty := path == os.DevNull || (path == defaultsPath && host.Absent(err))
	if err != nil && !countsAsEmpty {
		return nil, "", fmt.Errorf("--%s: %w", defaultsFlag, err)
	}
	flags, err := parseDefaults(string(data))
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", path, err)
	}
	rest := slices.Concat(flags, args[at+1:])
	if again, second := findDefaults(rest); again >= 0 {
		return nil, "", fmt.Errorf("--%s is given twice, as %s and as %q; put all flags into one file", defaultsFlag, path, second)
	}
	return slices.Concat(args[:at+1], rest), path, nil
}

// findDefaults returns the first defaults file, and the index of the argument that names it, or -1.
func findDefaults(args []string) (at int, path string) {
	args = ownArgs(args)
	for i, arg := range args {
		if path, joined := strings.CutPrefix(arg, "--"+defaultsFlag+"="); joined {
			return i, path
		}
		if arg == "--"+defaultsFlag && i+1 < len(args) {
			return i + 1, args[i+1]
		}
	}
	return -1, ""
}
