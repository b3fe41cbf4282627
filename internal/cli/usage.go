package cli

import "github.com/alecthomas/kingpin/v2"

func usageCommands() []*command { return nil }

func (o *options) defineUsage(app *kingpin.Application) {
	app.Flag("usage", "Keep usage records in the data folder (default: on).").Default("true").BoolVar(&o.Fold.Usage.On)
	app.Flag("usage.retention", "How long usage records stay.").Default("400d").DurationVar(&o.Fold.Usage.Retention)
}

func (o *options) settleUsage() error { return nil }
