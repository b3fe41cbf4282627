package records

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/read/host"
)

// openLimit is far more than the copies of the largest state.
const openLimit = 1024 * host.MiB

// An ID is what all copies of a record share.
type ID struct {
	Host, Stream string
	Number       uint64
}

// IDOf returns the id of a record.
func IDOf(r *model.Record) ID { return ID{r.Device.Host, r.Stream, r.Number} }

// Compare orders the records of a stream as they were opened.
func (id ID) Compare(other ID) int {
	return cmp.Or(strings.Compare(id.Stream, other.Stream), cmp.Compare(id.Number, other.Number), strings.Compare(id.Host, other.Host))
}

// Supersedes reports whether a copy of a record is at least as recent as another. The end never
// falls, but it stands still after the clock was set back.
func Supersedes(r, other *model.Record) bool {
	if r.End != other.End {
		return r.End > other.End
	}
	return !r.Behind(other)
}

// leftOpen returns the records that an earlier boot, or a state that was lost, left unfinished.
func leftOpen(dir, stream string) (left []model.Record, err error) {
	path := filepath.Join(dir, OpenName)
	data, err := host.ReadFile(path, openLimit)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}

	parser := NewParser()
	latest := map[ID]*model.Record{}
	for line := range bytes.Lines(data) {
		r := new(model.Record)
		err := parser.Parse(TrimLine(line), r)
		if errors.Is(err, ErrLaterVersion) { // after a downgrade: keep the file for the release that wrote it
			return nil, os.Rename(path, filepath.Join(dir, "before-"+stream+"-"+OpenName))
		}
		if err != nil || r.Stream == stream {
			continue
		}
		if earlier := latest[IDOf(r)]; earlier == nil || Supersedes(r, earlier) {
			r.Open = false
			latest[IDOf(r)] = r
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(latest), ID.Compare) {
		left = append(left, *latest[id])
	}
	return left, nil
}
