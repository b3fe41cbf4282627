package cli

import "github.com/alecthomas/kingpin/v2"

func healthCommands() []*command { return nil }

func (o *options) defineHealth(app *kingpin.Application) {
	app.Flag("health.expected-gpus", "Fewer GPUs than this are critical.").PlaceHolder("COUNT").IntVar(&o.Fold.Health.ExpectedGPUs)
	app.Flag("backend.let-sleep", "Leave a runtime-suspended GPU alone, and read an idle one seldom enough that it can sleep.").BoolVar(&o.LetSleep)
}

func (o *options) settleHealth() error { return nil }
