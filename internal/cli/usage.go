package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/report/archive"
	"gpu-textfile-collector/internal/report/usage"
)

func (o *options) defineUsage(app *kingpin.Application) {
	app.Flag("usage", "Keep usage records in the data directory (default: on).").Default("true").BoolVar(&o.Fold.Usage)
	app.Flag("usage.retention", "How long usage records stay: at least 1d, or 0 for ever.").Default("400d").SetValue((*retention)(&o.UsageRetention))
	// The prices are general flags, so that the defaults file can hold them. They are parsed only
	// when a report needs them, so a wrong one stops no cycle.
	app.Flag("price.kwh", "The price of a kWh, for the cost in usage.").PlaceHolder("PRICE").StringVar(&o.priceKWh)
	app.Flag("price.gpu-hour", "The price of an hour of a whole GPU, for the cost in usage. Repeat it as PATTERN=PRICE for a model or a MIG profile, as in H100=3 or 1g.10gb=0.5.").
		PlaceHolder("PRICE").StringsVar(&o.pricesGPUHour)
}

// defineSelection adds the flags that select records.
func defineSelection(c *kingpin.CmdClause, flags *usage.Flags) {
	definePeriod(c, &flags.Since, &flags.Until)
	c.Flag("month", "Only this month: 2026-11, this or last.").PlaceHolder("MONTH").StringVar(&flags.Month)
	defineFilter(c, "user", &flags.Users)
	defineFilter(c, "account", &flags.Accounts)
	defineFilter(c, "namespace", &flags.Namespaces)
	defineFilter(c, "host", &flags.Hosts)
	c.Flag("workload", "Explain one job or other workload, GPU by GPU. Name a pod as NAMESPACE/NAME. With a *, list the workloads that match.").
		PlaceHolder("ID").StringVar(&flags.Workload)
}

// newQuery checks the flags of defineSelection, and adds the prices.
func (o *options) newQuery(flags usage.Flags) (*usage.Query, error) {
	flags.PriceKWh = o.priceKWh
	flags.PricesGPUHour = o.pricesGPUHour
	err := cmp.Or(checkTimeZone(), o.refuseEmpty(map[string][]string{
		"since": {flags.Since}, "until": {flags.Until}, "month": {flags.Month}, "workload": {flags.Workload}, "sort": {flags.Sort},
		"user": flags.Users, "account": flags.Accounts, "namespace": flags.Namespaces, "host": flags.Hosts,
	}))
	if err != nil {
		return nil, err
	}
	return usage.NewQuery(flags, time.Now())
}

func usageCommand() *command {
	var flags usage.Flags
	var keys, paths []string
	var format string
	var strict bool
	return &command{
		name: "usage", summary: "Show the GPU hours, energy and cost of jobs, users or months.",
		details: "It reads this host's records, running workloads included, or those gathered from any number of hosts. " +
			"It says on standard error what a bill lacks.",
		examples: []string{
			"usage --since=7d --price.kwh=0.25",
			"usage --month=last --by=account,user --format=csv --strict /srv/gpu-usage",
			"usage --month=last --by=user --sort=idle_gpu_seconds --top=10 /srv/gpu-usage",
			"usage --workload=4711",
		},
		general: []string{"price.", "data.directory", defaultsFlag}, ofService: true,
		define: func(c *kingpin.CmdClause) {
			defineSelection(c, &flags)
			c.Flag("by", "The keys of a row, workload by default. Any of: "+usage.Groupings()+".").PlaceHolder("KEY,...").StringsVar(&keys)
			c.Flag("sort", "Order the rows by a column of the JSON form, largest first, such as cost or idle_gpu_seconds.").PlaceHolder("COLUMN").StringVar(&flags.Sort)
			c.Flag("top", "Show only the first rows; without --sort, those with the most GPU hours.").PlaceHolder("N").IntVar(&flags.Top)
			c.Flag("strict", "Exit with 1 if the bill is incomplete.").BoolVar(&strict)
			c.Flag("format", "text, csv or json.").Default(usage.Text).HintOptions(usage.Text, usage.CSV, usage.JSON).EnumVar(&format, usage.Text, usage.CSV, usage.JSON)
			definePaths(c, &paths)
		},
		run: func(ctx context.Context, o *options, _ *slog.Logger) int {
			if o.given["top"] && flags.Top < 1 {
				return report(errors.New("--top must be at least 1"), exitUsage)
			}
			flags.By = strings.Join(keys, ",")
			query, err := o.newQuery(flags)
			if err := cmp.Or(err, restoreDashes(paths)); err != nil {
				return report(err, exitUsage)
			}
			return report(untilSignal(ctx, func() error { return o.printUsage(query, paths, format, strict) }), exitFailed)
		},
	}
}

func (o *options) printUsage(query *usage.Query, paths []string, format string, strict bool) error {
	bill := usage.NewBill(query)
	reader := &archive.Reader{Period: query.Period, Records: bill}
	if query.IsSummary() && format == usage.Text {
		// A problem that began before the period may have lasted into it.
		reader.KeepEvent = func(e *health.Event) bool { return e.Problem != "" || query.Contains(e.Time) }
	}
	found, err := o.readArchive(reader, paths)
	if err != nil {
		return err
	}
	bill.Events = found.Events
	printErr := bill.Print(os.Stdout, format, scrollingScreen())

	if found.EventsErr != nil {
		warn(fmt.Sprintf("the summary says less without the events: %v", found.EventsErr))
	}
	warn(bill.UnusedPrices()...)
	missing := slices.Concat(found.Skipped, bill.Incomplete())
	for _, message := range missing {
		warn("incomplete: " + message)
	}
	if printErr == nil && strict && len(missing) > 0 {
		return errors.New("the bill is incomplete, and --strict was given")
	}
	return printErr
}
