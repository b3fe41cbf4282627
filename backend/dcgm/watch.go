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

// retryWatch is the time between two attempts at a watch that the engine refused.
const retryWatch = time.Minute

// watches holds one watch per GPU, because one card without profiling fails a whole group.
type watches struct {
	byGPU sync.Map // DCGM's GPU id to *watch
}

type watch struct {
	entities []dcgm.GroupEntityPair
	ids      []dcgm.Short
	since    time.Time
	status   backend.Status
	undo     []func() error
}

// ensure has the engine watch the fields on the entities, and returns those that it does watch,
// and whether there are values to read.
func (ws *watches) ensure(gpu uint, entities []dcgm.GroupEntityPair, ids []dcgm.Short, period time.Duration) ([]dcgm.Short, backend.Status) {
	stored, _ := ws.byGPU.LoadOrStore(gpu, &watch{})
	w := stored.(*watch)
	if !slices.Equal(w.entities, entities) || (w.status.Broken() && time.Since(w.since) > retryWatch) {
		w.stop()
		w.entities = entities
		w.since = time.Now()
		for _, choice := range choices(ids) {
			w.ids = choice
			w.status = watchStatus(w.start(gpu, choice, period))
			if w.status == backend.OK {
				break
			}
			w.stop()
		}
	}
	if w.status == backend.OK && time.Since(w.since) < 2*period {
		return w.ids, backend.Pending // an activity is the difference of two samples
	}
	return w.ids, w.status
}

// choices returns the fields, and then smaller subsets: one that a card lacks fails the whole watch.
func choices(ids []dcgm.Short) [][]dcgm.Short {
	all := [][]dcgm.Short{ids}
	for _, optional := range [][]dcgm.Short{
		{dcgm.DCGM_FI_PROF_NVLINK_TX_BYTES, dcgm.DCGM_FI_PROF_NVLINK_RX_BYTES},
		{dcgm.DCGM_FI_PROF_FP64_UTIL_RATIO},
		{dcgm.DCGM_FI_PROF_FP32_UTIL_RATIO, dcgm.DCGM_FI_PROF_FP16_UTIL_RATIO},
	} {
		if fewer := slices.DeleteFunc(slices.Clone(ids), func(id dcgm.Short) bool { return slices.Contains(optional, id) }); len(fewer) < len(ids) {
			all = append(all, fewer)
			ids = fewer
		}
	}
	return all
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

// watchStatus uses the text of the error, since the binding drops its code.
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
