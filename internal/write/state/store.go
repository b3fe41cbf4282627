package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/atomicfile"
)

const (
	lockWait = 3 * time.Second
	lockPoll = 5 * time.Millisecond
)

// A Store gives one run at a time the state in a folder.
type Store struct {
	Dir string

	lock    *os.File
	lockErr error
	// saved spares a loop from parsing what it wrote itself, for as long as stamp matches the file.
	saved State
	stamp string
}

// Lock waits briefly for any other run. It fails only if one keeps the lock: a folder that
// cannot be used shows when the state is saved.
//
// The lock file is one byte long from Lock to Save. So unsaved reports that the last run
// was killed or could not save, and takes no space to do so.
func (s *Store) Lock(ctx context.Context) (unsaved bool, err error) {
	if s.lockErr = os.MkdirAll(s.Dir, 0o700); s.lockErr == nil {
		s.lock, s.lockErr = os.OpenFile(filepath.Join(s.Dir, "lock"), os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	}
	for begin := time.Now(); s.lockErr == nil; time.Sleep(lockPoll) {
		err := unix.Flock(int(s.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) {
			s.lockErr = err
			break
		}
		if time.Since(begin) > lockWait || ctx.Err() != nil {
			s.Unlock()
			return false, fmt.Errorf("another run has held the lock in %s for %v; wait for it, or pass another --state.directory", s.Dir, lockWait)
		}
	}
	if s.lockErr != nil {
		return true, nil //nolint:nilerr // Save reports it
	}
	return s.markUnsaved(), nil
}

// markUnsaved reports whether the mark was there already, or may have been.
func (s *Store) markUnsaved() bool {
	info, err := s.lock.Stat()
	return s.lock.Truncate(1) != nil || err != nil || info.Size() > 0
}

// Unlock lets the next run in.
func (s *Store) Unlock() {
	s.lock.Close()
	s.lock = nil
}

// Load returns the state. If the file cannot be used, it is set aside, the state is empty,
// and the error says so.
func (s *Store) Load(bootID string) (State, error) {
	path := filepath.Join(s.Dir, fileName)
	if stamp, err := host.Stamp(path); err == nil && stamp == s.stamp && s.saved.BootID == bootID {
		return s.saved, nil
	}
	state, err := Peek(s.Dir, bootID)
	if s.lockErr != nil {
		return state, nil //nolint:nilerr // without the lock the file is not ours to touch, and Save reports the cause
	}
	names, _ := host.Names(s.Dir)
	for _, name := range names {
		if target, ok := atomicfile.Target(name); ok && target == fileName {
			_ = os.Remove(filepath.Join(s.Dir, name))
		}
	}
	if err != nil && os.Rename(path, path+".unreadable") == nil {
		return state, fmt.Errorf("%w; it is kept as %s.unreadable, and the counters start from 0", err, fileName)
	}
	return state, err
}

// Save replaces the file.
func (s *Store) Save(state State) error {
	if err := s.save(state); err != nil {
		return fmt.Errorf("cannot save the state in %s: %w; energy, workload and Xid counters are left out until it can be, or --state.directory names another folder",
			s.Dir, host.Cause(err))
	}
	return nil
}

func (s *Store) save(state State) error {
	if s.lockErr != nil {
		return s.lockErr
	}
	data, err := json.Marshal(&state)
	if err != nil {
		return err
	}
	if len(data) > sizeLimit {
		return host.TooLarge(sizeLimit)
	}
	if err := atomicfile.Replace(s.Dir, 0o600, atomicfile.File{Name: fileName, Data: data}); err != nil {
		return err
	}
	s.saved = state
	s.stamp, _ = host.Stamp(filepath.Join(s.Dir, fileName)) // without one, the next Load reads the file
	_ = s.lock.Truncate(0)                                  // at worst, the next run looks for stray workers
	return nil
}
