package dcgm

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/NVIDIA/go-dcgm/pkg/dcgm"

	"gpu-textfile-collector/backend"
)

// retryWatch paces new attempts at a watch that the engine refused.
const retryWatch = time.Minute

// watches holds one watch per GPU, because one card without profiling fails a whole group.
type watches struct {
	byGPU sync.Map // DCGM's GPU id to *watch
}

type watch struct {
	entities []dcgm.GroupEntityPair
	since    time.Time
	status   backend.Status
	undo     []func() error
}

// ensure has the engine watch the fields on the entities, and says whether there are values to read.
func (ws *watches) ensure(gpu uint, entities []dcgm.GroupEntityPair, ids []dcgm.Short, period time.Duration) backend.Status {
	stored, _ := ws.byGPU.LoadOrStore(gpu, &watch{})
	w := stored.(*watch)
	if !slices.Equal(w.entities, entities) || (w.status.Broken() && time.Since(w.since) > retryWatch) {
		w.stop()
		w.entities, w.since = entities, time.Now()
		if w.status = watchStatus(w.start(gpu, ids, period)); w.status != backend.OK {
			w.stop()
		}
	}
	if w.status == backend.OK && time.Since(w.since) < 2*period {
		return backend.Pending // an activity is the difference of two samples
	}
	return w.status
}

func (w *watch) start(gpu uint, ids []dcgm.Short, period time.Duration) error {
	name := fmt.Sprintf("gpu-textfile-%d-%d", os.Getpid(), gpu) // unique among the engine's clients
	group, err := dcgm.CreateGroup(name)
	if err != nil {
		return err
	}
	w.undo = append(w.undo, func() error { return dcgm.DestroyGroup(group) })
	for _, e := range w.entities {
		if err := dcgm.AddEntityToGroup(group, e.EntityGroupId, e.EntityId); err != nil {
			return err
		}
	}
	fields, err := dcgm.FieldGroupCreate(name, ids)
	if err != nil {
		return err
	}
	w.undo = append(w.undo,
		func() error { return dcgm.FieldGroupDestroy(fields) },
		func() error { return dcgm.UnwatchFields(fields, group) })
	const keepSamples = 2
	return dcgm.WatchFieldsWithGroupEx(fields, group, period.Microseconds(), 0, keepSamples)
}

func (w *watch) stop() {
	for _, undo := range slices.Backward(w.undo) {
		_ = undo() // whatever stays behind ends with the connection
	}
	w.undo = nil
}

// watchStatus goes by the text of the error, since the binding drops its code.
func watchStatus(err error) backend.Status {
	if err == nil {
		return backend.OK
	}
	switch text := strings.ToLower(err.Error()); {
	case strings.Contains(text, "not supported"), strings.Contains(text, "not currently loaded"):
		return backend.Unsupported
	case strings.Contains(text, "permission"), strings.Contains(text, "root"):
		return backend.NoPermission
	default:
		return backend.Failed
	}
}
