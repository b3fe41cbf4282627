package owner

import (
	"testing"
	"time"
)

const (
	day          = 24 * time.Hour
	defaultLimit = 400 * day
	now          = time.Hour
)

func with(r Run, retention time.Duration, named bool) Run {
	r.UsageRetention = &retention
	r.NamesRetention = named
	return r
}

var (
	timer    = with(Run{Service: true, Directory: "/out"}, defaultLimit, false)
	loop     = with(Run{Interval: 10 * time.Second, Directory: "/out"}, defaultLimit, false)
	single   = with(Run{Directory: "/out"}, defaultLimit, false)
	printing = with(Run{OnlyPrints: true}, defaultLimit, false)
	hook     = with(Run{Hook: true}, defaultLimit, false)
)

func running(r Run) Owner { return Owner{At: now - 10*time.Second, Run: r} }
func stopped(r Run) Owner { return Owner{At: now - 10*time.Minute, Run: r} }

func TestRoles(t *testing.T) {
	printingService := Run{Service: true, OnlyPrints: true}
	for _, c := range []struct {
		name          string
		run           Run
		owner         Owner
		sameDirectory bool
		want          Role
	}{
		{"the first run", single, Owner{}, false, Owns},
		{"the timer's next run", timer, running(timer), true, Owns},
		{"a service that moved", timer, running(timer), false, Owns},
		{"a service after a loop", timer, running(loop), true, Owns},
		{"a hook", hook, running(timer), false, Guest},
		{"a hook before any cycle", hook, Owner{}, false, Guest},
		{"by hand into the service's directory", single, running(timer), true, Guest},
		{"by hand into another", single, running(timer), false, Copy},
		{"a loop by hand into another", loop, running(timer), false, Copy},
		{"by hand beside a loop", single, running(loop), false, Copy},
		{"by hand after the service has stopped", single, stopped(timer), false, Owns},
		{"a loop with a long interval is still running", single, stopped(Run{Interval: time.Hour}), false, Copy},
		{"cron into another directory", single, running(single), false, Owns},
		{"printing beside the service", printing, running(timer), false, Copy},
		{"printing beside cron", printing, running(single), false, Copy},
		{"printing after the service has stopped", printing, stopped(timer), false, Guest},
		{"printing from cron", printing, running(printing), false, Owns},
		{"printing beside a service that prints", printing, running(printingService), false, Copy},
		{"a service that now prints", printingService, stopped(timer), false, Owns},
	} {
		if got := Decide(c.run, c.owner, c.sameDirectory, now).Role; got != c.want {
			t.Errorf("%s: role %d, want %d", c.name, got, c.want)
		}
	}
}

func TestAGuestGoesByTheOwnersSettings(t *testing.T) {
	service := timer
	service.Settings = Settings{DataDir: "/data", NoUsage: true, ExcludeShared: true, ProcessRetention: time.Hour}
	for _, owner := range []Owner{running(service), stopped(service)} {
		if got := Decide(hook, owner, false, now).Settings; got != service.Settings {
			t.Errorf("got %+v", got)
		}
	}
}

func TestASingleRunThatMovesTheOutputKeepsTheSettingsForOneCycle(t *testing.T) {
	cron := single
	cron.ExcludeShared = true
	named := with(single, day, true)
	if got := Decide(named, running(cron), false, now); got.Role != Owns || !got.ExcludeShared || got.PruneAfter != 0 {
		t.Errorf("into another directory: %+v", got)
	}
	if got := Decide(named, running(cron), true, now); got.ExcludeShared || got.PruneAfter != day {
		t.Errorf("into the same: %+v", got)
	}
}

func TestWhoDeletesRecords(t *testing.T) {
	keepsAll := with(timer, 0, true)
	lastBoot := Owner{Run: keepsAll}
	for _, c := range []struct {
		name  string
		run   Run
		owner Owner
		want  time.Duration
	}{
		{"the service", timer, running(timer), defaultLimit},
		{"the service, once its flag is removed", timer, running(keepsAll), defaultLimit},
		{"a pod's loop", loop, Owner{}, defaultLimit},
		{"cron with the flag", with(single, 30*day, true), running(single), 30 * day},
		{"cron without it", single, running(single), 0},
		{"a hook", hook, running(keepsAll), 0},
		{"a hook with the flag", with(hook, day, true), running(timer), 0},
		{"a hook after a reboot", hook, lastBoot, 0},
		{"a guest with the flag", with(single, day, true), running(timer), 0},
		{"a loop by hand while the service is stopped", loop, stopped(keepsAll), 0},
		{"the same after a reboot", loop, lastBoot, 0},
		{"a loop after a longer retention", loop, stopped(with(timer, 900*day, true)), 900 * day},
		{"a loop after a shorter one", loop, stopped(with(timer, day, true)), defaultLimit},
	} {
		if got := Decide(c.run, c.owner, true, now).PruneAfter; got != c.want {
			t.Errorf("%s: deletes after %v, want %v", c.name, got, c.want)
		}
	}
}
