package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	fold "gpu-textfile-collector/internal/fold/usage"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/report/usage"
	"gpu-textfile-collector/internal/write/records"
	"gpu-textfile-collector/internal/write/state"
)

func (o *options) defineUsage(app *kingpin.Application) {
	app.Flag("usage", "Keep usage records in the data directory (default: on).").Default("true").BoolVar(&o.Fold.Usage)
	app.Flag("usage.retention", "How long usage records stay: at least 1d, or 0 for ever.").Default("400d").DurationVar(&o.UsageRetention)
	// The prices are general flags, so that the defaults file can hold them. They stay as they
	// were typed until a report reads them, so a wrong one stops no cycle.
	app.Flag("price.kwh", "The price of a kWh, for the cost in usage.").PlaceHolder("PRICE").StringVar(&o.priceKWh)
	app.Flag("price.gpu-hour", "The price of an hour of a whole GPU, for the cost in usage.").PlaceHolder("PRICE").StringVar(&o.priceGPUHour)
}

func (o *options) settleUsage() error {
	const day = 24 * time.Hour
	o.NamesUsageRetention = o.given["usage.retention"]
	switch retention := o.UsageRetention; {
	case retention < 0:
		return errors.New("--usage.retention must not be negative")
	case retention == 0 || retention >= day:
		return nil
	case retention%time.Minute == 0 && retention%time.Hour != 0:
		months := int(retention.Minutes())
		return fmt.Errorf("--usage.retention=%dm is %d minutes, which would delete every past month; for %d months write %dd", months, months, months, months*31)
	default:
		return fmt.Errorf("--usage.retention=%v would delete every past month; write at least 1d, such as 400d, or 0 to keep them for ever", retention)
	}
}

func usageCommand() *command {
	var flags usage.Flags
	var keys, paths []string
	return &command{
		name: "usage", summary: "Show the GPU hours, energy and cost of jobs, users or months.",
		details: "It reads this host's records, running workloads included, or those gathered from any number of hosts.",
		examples: []string{
			"usage --since=7d --price.kwh=0.25",
			"usage --month=last --by=account,user --format=csv /srv/gpu-usage",
			"usage --workload=4711",
		},
		general: []string{"price.", "data.directory", defaultsFlag}, ofService: true,
		define: func(c *kingpin.CmdClause) {
			c.Flag("since", `Count from here, in local time: 2026-11-01, "2026-11-01 08:00", yesterday, or 7d for a week ago.`).PlaceHolder("DATE").StringVar(&flags.Since)
			c.Flag("until", "Count up to here. A date without a time is the start of that day.").PlaceHolder("DATE").StringVar(&flags.Until)
			c.Flag("month", "Count one month: 2026-11, this or last.").PlaceHolder("MONTH").StringVar(&flags.Month)
			c.Flag("by", "The keys of a row: any of workload (the default), user, account, namespace, host, gpu, model and day.").PlaceHolder("KEY,...").StringsVar(&keys)
			c.Flag("workload", "Sum up one job or other workload, GPU by GPU. Name a pod as NAMESPACE/NAME.").PlaceHolder("ID").StringVar(&flags.Workload)
			c.Flag("format", "text, csv or json.").Default("text").HintOptions("text", "csv", "json").EnumVar(&flags.Format, "text", "csv", "json")
			c.Arg("path", "Files or folders of records, plain or gzipped.").StringsVar(&paths)
		},
		run: func(ctx context.Context, o *options, _ *slog.Logger) int {
			// An unset variable in a script must not turn one job's summary into everyone's.
			for name, value := range map[string]string{"workload": flags.Workload, "since": flags.Since, "until": flags.Until, "month": flags.Month} {
				if o.given[name] && strings.TrimSpace(value) == "" {
					return report(fmt.Errorf("--%s is empty", name), exitUsage)
				}
			}
			if slices.Contains(paths, "") { // as which a lone - arrives too
				return report(errors.New("a path is empty; to read a pipe, name /dev/stdin"), exitUsage)
			}
			// Go takes UTC for a zone that it cannot load, which would move every bound.
			if zone := strings.TrimPrefix(os.Getenv("TZ"), ":"); time.Local.String() == "UTC" && !slices.Contains([]string{"", "UTC", "UTC0", "Etc/UTC"}, zone) {
				return report(fmt.Errorf("TZ: this host has no time zone %q; name one in /usr/share/zoneinfo, such as Europe/Berlin", zone), exitUsage)
			}
			flags.By = strings.Join(keys, ",")
			flags.PriceKWh = o.priceKWh
			flags.PriceGPUHour = o.priceGPUHour
			query, err := usage.NewQuery(flags, time.Now())
			if err != nil {
				return report(err, exitUsage)
			}
			return report(o.printUsage(ctx, query, paths), exitFailed)
		},
	}
}

func (o *options) printUsage(ctx context.Context, query *usage.Query, paths []string) error {
	table := usage.NewTable(query)
	reader := &records.Reader{Visit: func(r *model.Record) error {
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		return table.Add(r)
	}}
	if len(paths) == 0 {
		if err := o.readOwnRecords(reader, query.Period); err != nil {
			return err
		}
	}
	for _, path := range paths {
		found, err := reader.Read(path, query.Period)
		if _, notTime := time.Parse("15:04", path); host.Absent(err) && notTime == nil {
			return fmt.Errorf(`there is no file %s; put a date with a time in quotes, as in --since="2026-11-01 %[1]s"`, path)
		} else if err != nil {
			return err
		} else if found == 0 {
			return fmt.Errorf("there is no *.jsonl or *.jsonl.gz in or below %s", path)
		}
	}
	if err := reader.Finish(); err != nil {
		return err
	}
	err := table.Print(os.Stdout)
	for _, warning := range reader.Skipped() {
		fmt.Fprintf(os.Stderr, "%s: %s\n", program, warning)
	}
	return err
}

// readOwnRecords starts with the state, which is ahead of a folder that cannot be written.
func (o *options) readOwnRecords(reader *records.Reader, period records.Period) error {
	// Any other user has a data folder of their own, but means the service's where there is one.
	own := o.DataDir
	if _, err := os.Stat(records.Dir(state.ServiceDataDir)); err == nil {
		o.useServiceData()
	}
	st := o.savedState()
	ownerWritesElsewhere := st.Owner.DataDir != "" && !host.SameFile(st.Owner.DataDir, o.DataDir)
	if own != o.DataDir || ownerWritesElsewhere {
		st.Usage = fold.State{} // its records go to another folder
	}
	for r := range st.Usage.Copies(0) {
		if err := reader.Add(&r); err != nil {
			return err
		}
	}
	_, err := reader.Read(records.Dir(o.DataDir), period)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w; the records name everyone, so run as root", err)
	case !host.Absent(err):
		return err
	case st.Usage.Opened > 0:
		return nil
	case !o.Fold.Usage:
		return errors.New("this host keeps no usage records, since it runs with --no-usage")
	default:
		fmt.Fprintf(os.Stderr, "%s: %s does not exist; the service writes it from its second cycle on, and doctor says whether it runs\n", program, records.Dir(o.DataDir))
		return nil
	}
}
