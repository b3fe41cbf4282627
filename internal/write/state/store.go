package state

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/atomicfile"
)

// A Store gives one run at a time the state in a directory.
type Store struct {
	Dir string

	lock    *os.File
	lockErr error
	// loadErr is why the file could not be read. It may be intact, so it must not be replaced.
	loadErr error
	// memory is the latest state that this process has, saved or not. It is used in place of the
	// file until another run writes that, which changes the file's stamp.
	memory *State
	stamp  string
}

// Peek returns the latest state of this boot without locking or changing anything. With an
// error, it is empty.
func (s *Store) Peek(root host.Root) (State, error) {
	bootID, err := root.BootID()
	if err != nil {
		return New(""), fmt.Errorf("cannot tell which boot this is: %w", err)
	}
	stamp, err := host.Stamp(filepath.Join(s.Dir, fileName))
	nobodyElseSaved := stamp == s.stamp || host.Absent(err)
	if s.memory != nil && s.memory.BootID == bootID && nobodyElseSaved {
		return *s.memory, nil
	}
	state, err := Peek(s.Dir, bootID)
	if err == nil {
		s.memory = &state
		s.stamp = stamp
	}
	return state, err
}

// Load is Peek under the lock. A damaged file is set aside, and the warning says so. After
// any other error the state is empty, and Save fails until the next Load.
func (s *Store) Load(root host.Root) (state State, warning, err error) {
	state, err = s.Peek(root)
	if s.lockErr == nil && state.BootID != "" && Damaged(err) {
		warning = s.setAside(err)
		err = nil
	}
	s.loadErr = err
	return state, warning, err
}

func (s *Store) setAside(damage error) (warning error) {
	path := filepath.Join(s.Dir, fileName)
	if os.Rename(path, path+".unreadable") != nil {
		return damage
	}
	return fmt.Errorf("%w; it is kept as %s.unreadable, and the counters start from 0", damage, fileName)
}

// Sweep removes the temporary files that killed runs have left.
func (s *Store) Sweep() {
	if s.lockErr == nil {
		atomicfile.Sweep(s.Dir, fileName)
	}
}

// Save replaces the file. If that fails, this process still continues from the state in memory.
func (s *Store) Save(state State) error {
	if s.loadErr != nil {
		return s.loadErr
	}
	s.memory = &state
	if err := s.save(&state); err != nil {
		return fmt.Errorf("cannot save the state in %s: %w", s.Dir, host.Cause(err))
	}
	return nil
}

func (s *Store) save(state *State) error {
	if s.lockErr != nil {
		return s.lockErr
	}
	data, err := json.Marshal(state)
	if err != nil {
		return err
	}
	if len(data) > sizeLimit {
		return host.TooLarge(sizeLimit)
	}
	if err := atomicfile.ReplaceUnsynced(s.Dir, 0o600, atomicfile.File{Name: fileName, Data: data}); err != nil {
		return err
	}
	s.stamp, _ = host.Stamp(filepath.Join(s.Dir, fileName)) // without one, the next Load reads the file
	_ = s.lock.Truncate(0)                                  // at worst, the next run looks for stray workers
	return nil
}
