package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/read/host"
)

const (
	lockName = "lock"
	lockWait = 3 * time.Second
	lockPoll = 5 * time.Millisecond
)

// Lock waits briefly for any other run. It fails only if one keeps the lock: if the directory
// cannot be used, Save reports that.
//
// unsaved reports that the last run was killed or could not save. The mark for it is that the
// lock file is one byte long from Lock to Save, which also works on a full disk.
func (s *Store) Lock(ctx context.Context) (unsaved bool, err error) {
	s.lock, s.lockErr = s.openLockFile()
	if s.lockErr == nil {
		s.lockErr = s.waitForLock(ctx)
	}
	if errors.Is(s.lockErr, unix.EWOULDBLOCK) {
		defer s.Unlock()
		return false, fmt.Errorf("another run has held the lock in %s for %v%s; wait for it, or pass another --state.directory", s.Dir, lockWait, s.holder())
	}
	if s.lockErr != nil {
		return true, nil // Save reports it
	}
	return s.markUnsaved(), nil
}

func (s *Store) openLockFile() (*os.File, error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(filepath.Join(s.Dir, lockName), os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
}

func (s *Store) waitForLock(ctx context.Context) error {
	deadline := time.Now().Add(lockWait)
	for {
		err := unix.Flock(int(s.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) || time.Now().After(deadline) || ctx.Err() != nil {
			return err
		}
		time.Sleep(lockPoll)
	}
}

// markUnsaved sets the mark, and reports whether it was or may have been set already.
func (s *Store) markUnsaved() bool {
	info, statErr := s.lock.Stat()
	markErr := s.lock.Truncate(1)
	return statErr != nil || markErr != nil || info.Size() > 0
}

// Unlock lets the next run in.
func (s *Store) Unlock() {
	s.lock.Close()
	s.lock = nil
}

// holder names the process that has the lock, as " (PID 7, name)", or is empty if the kernel does not say.
func (s *Store) holder() string {
	var file unix.Stat_t
	locks, err := host.ReadFile("/proc/locks", 16*host.MiB)
	if err != nil || unix.Fstat(int(s.lock.Fd()), &file) != nil {
		return ""
	}
	ourFile := fmt.Sprintf("%02x:%02x:%d", unix.Major(file.Dev), unix.Minor(file.Dev), file.Ino)
	for line := range strings.Lines(string(locks)) {
		var number, kind, advisory, access, lockedFile string
		var pid int
		_, err := fmt.Sscan(line, &number, &kind, &advisory, &access, &pid, &lockedFile)
		if err != nil || kind != "FLOCK" || lockedFile != ourFile {
			continue
		}
		stat, _ := host.Root("/").Stat(pid) // the PID is enough
		return fmt.Sprintf(" (PID %d, %q)", pid, stat.Comm)
	}
	return ""
}
