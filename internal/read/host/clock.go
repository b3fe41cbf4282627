package host

import (
	"time"

	"golang.org/x/sys/unix"
)

// Uptime reads the boot clock. Setting the date does not change it.
func Uptime() time.Duration { return readClock(unix.CLOCK_BOOTTIME) }

// Suspended returns how long the host has been suspended since boot. The monotonic clock stops
// during a suspend, and the boot clock does not.
func Suspended() time.Duration {
	awake := readClock(unix.CLOCK_MONOTONIC)
	return (Uptime() - awake).Round(time.Second)
}

func readClock(clock int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(clock, &now) // cannot fail with a valid clock and pointer
	return time.Duration(now.Nano())
}
