package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/report/archive"
	"gpu-textfile-collector/internal/report/selection"
	"gpu-textfile-collector/internal/report/text"
	"gpu-textfile-collector/internal/write/records"
	"gpu-textfile-collector/internal/write/state"
)

// What the commands share that read records and events.

func definePeriod(c *kingpin.CmdClause, since, until *string) {
	defineSince(c, since)
	c.Flag("until", "Only up to here. A date without a time is the start of that day.").PlaceHolder("DATE").StringVar(until)
}

func defineSince(c *kingpin.CmdClause, since *string) {
	c.Flag("since", `Only from here on, in local time: 2026-11-01, "2026-11-01 08:00", 22:00, "yesterday 22:00", or 7d for a week ago.`).
		PlaceHolder("DATE").StringVar(since)
}

func defineFilter(c *kingpin.CmdClause, name string, patterns *selection.Patterns) {
	c.Flag(name, "Only this "+name+", where * stands for any text. Repeat it for several.").PlaceHolder("NAME").StringsVar((*[]string)(patterns))
}

func definePaths(c *kingpin.CmdClause, paths *[]string) {
	c.Arg("path", "What export printed, or a copy of a data directory: files, plain or gzipped, directories, or - for standard input.").StringsVar(paths)
}

// restoreDashes undoes kingpin's reading of a lone - as an empty argument, and refuses a path that is really empty.
func restoreDashes(paths []string) error {
	dashes := 0
	for _, arg := range os.Args {
		if arg == archive.StdinPath {
			dashes++
		}
	}
	for i := range paths {
		if paths[i] == "" {
			paths[i] = archive.StdinPath
			dashes--
		}
	}
	if dashes < 0 {
		return errors.New("a path is empty")
	}
	return nil
}

// refuseEmpty keeps an unset variable in a script from turning one job's summary into everyone's.
func (o *options) refuseEmpty(valuesByFlag map[string][]string) error {
	isBlank := func(value string) bool { return strings.TrimSpace(value) == "" }
	for _, flag := range slices.Sorted(maps.Keys(valuesByFlag)) {
		if o.given[flag] && slices.ContainsFunc(valuesByFlag[flag], isBlank) {
			return fmt.Errorf("--%s is empty", flag)
		}
	}
	return nil
}

// checkTimeZone refuses a zone that Go cannot load. It would use UTC, which moves every bound.
func checkTimeZone() error {
	zone := strings.TrimPrefix(os.Getenv("TZ"), ":")
	if time.Local.String() == "UTC" && !slices.Contains([]string{"", "UTC", "UTC0", "Etc/UTC"}, zone) {
		return fmt.Errorf("TZ: this host has no time zone %q; name one in /usr/share/zoneinfo, such as Europe/Berlin", zone)
	}
	return nil
}

// untilSignal abandons work that changes nothing, even while it waits for a pipe.
func untilSignal(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return errors.New("interrupted")
	}
}

// warn prints messages, which may contain names that users chose.
func warn(messages ...string) {
	for _, message := range messages {
		fmt.Fprintf(os.Stderr, "%s: %s\n", program, text.Safe(message))
	}
}

// scrollingScreen wraps lines only on a terminal, and never cuts a page short.
func scrollingScreen() text.Screen {
	screen := outputScreen()
	screen.Rows = 0
	if screen.Columns == 0 {
		screen.Columns = text.Unlimited
	}
	return screen
}

// readArchive reads the paths or, without any, this host's data.
func (o *options) readArchive(reader *archive.Reader, paths []string) (*archive.Result, error) {
	debug.SetGCPercent(25) // keeps a month of 1,000 hosts under 100 MB
	// One core reads and one collects. Each further thread would take 72 MiB of address space.
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), 2))
	reader.MaxMemory = memoryForReading()
	defer showProgress(reader)()

	if len(paths) == 0 {
		return o.readOwnData(reader)
	}
	found, err := reader.Read(archive.Source{Paths: paths, Stdin: os.Stdin})
	if missing, ok := errors.AsType[*fs.PathError](err); ok && host.Absent(err) {
		if _, notTime := time.Parse("15:04", missing.Path); notTime == nil {
			return nil, fmt.Errorf(`there is no file %s; put a date with a time in quotes, as in --since="2026-11-01 %[1]s"`, missing.Path)
		}
	}
	return found, err
}

// memoryForReading is 0 unless ulimit -v is set. Go crashes at that limit, and reserves 1.7 GB of it at its start.
func memoryForReading() uint64 {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &limit) != nil || limit.Cur == unix.RLIM_INFINITY {
		return 0
	}
	var pages uint64
	sizes, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(sizes), &pages)
	spare := limit.Cur - min(pages*uint64(os.Getpagesize()), limit.Cur)
	const reservedForHeap = 32 * host.MiB
	return reservedForHeap + spare/3 // the rest is for printing, and for further threads
}

// errNoUsage comes with a result, which has the events.
var errNoUsage = errors.New("this host keeps no usage records, since it runs with --no-usage")

// readOwnData includes the state, which is ahead of a directory that cannot be written.
func (o *options) readOwnData(reader *archive.Reader) (*archive.Result, error) {
	// A user other than root has a data directory of their own, but means the service's where there is one.
	own := o.DataDir
	if _, err := os.Stat(records.Dir(state.ServiceDataDir)); err == nil || reader.Records == nil {
		o.useServiceData()
	}
	// The state goes first, so that what is on its way to a file is in one of the two.
	st := o.savedState()
	source := archive.Source{DataDir: o.DataDir, Events: st.Health.Pending}
	ownerWritesElsewhere := st.Owner.DataDir != "" && !host.SameFile(st.Owner.DataDir, o.DataDir)
	if own == o.DataDir && !ownerWritesElsewhere {
		source.Records = slices.Collect(st.Usage.Copies(0))
	}

	found, err := reader.Read(source)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%w; the records and events name users, so run as root", err)
	} else if err != nil {
		return nil, err
	}

	_, err = os.Stat(records.Dir(o.DataDir))
	if reader.Records == nil || len(source.Records) > 0 || !host.Absent(err) {
		return found, nil
	}
	if !o.Fold.Usage {
		return found, errNoUsage
	}
	found.Skipped = append(found.Skipped, records.Dir(o.DataDir)+" does not exist; the service writes it from its second cycle on, and doctor says whether it runs")
	return found, nil
}

// showProgress counts lines on a terminal, once reading has taken a second.
func showProgress(reader *archive.Reader) (stop func()) {
	const eraseLine = "\x1b[K"
	if !isTerminal(unix.Stderr) || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	erase := ""
	done := make(chan struct{})
	stillReadingAfter := func(wait time.Duration) bool {
		select {
		case <-done:
			return false
		case <-time.After(wait):
			return true
		}
	}
	var shown sync.WaitGroup
	shown.Go(func() {
		for wait := time.Second; stillReadingAfter(wait); wait = time.Second / 4 {
			// The cursor goes back, so that the message of an interruption overwrites the count.
			fmt.Fprintf(os.Stderr, "Read %d lines\r", reader.Lines.Load())
			erase = eraseLine
		}
	})
	return func() {
		close(done)
		shown.Wait()
		fmt.Fprint(os.Stderr, erase)
	}
}
