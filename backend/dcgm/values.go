package dcgm

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/NVIDIA/go-dcgm/pkg/dcgm"

	"gpu-textfile-collector/backend"
)

// values is the answer to one query about one entity.
type values struct {
	byField map[dcgm.Short]*dcgm.FieldValue_v2
	// missing is the status of a field without a record.
	missing backend.Status
	// code is what the call as a whole returned.
	code int
	// fatal is set if the failure reaches beyond these fields.
	fatal error
	took  time.Duration
}

const getLatestValues = "dcgmEntitiesGetLatestValues"

// live reads fields straight from the driver. A profiling field would crash the engine.
func (b *Backend) live(entity dcgm.GroupEntityPair, fields ...dcgm.Short) values {
	return b.query(entity, fields, dcgm.DCGM_FV_FLAG_LIVE_DATA)
}

// liveFor is live for a GPU that is being read, or one of its instances.
func (b *Backend) liveFor(dev *backend.Device, entity dcgm.GroupEntityPair, fields ...dcgm.Short) values {
	v := b.live(entity, fields...)
	b.noteCall(dev, v)
	return v
}

func (b *Backend) noteCall(dev *backend.Device, v values) {
	if b.timeCalls {
		dev.Calls = append(dev.Calls, backend.Call{Name: getLatestValues, Took: v.took})
	}
}

func (b *Backend) query(entity dcgm.GroupEntityPair, fields []dcgm.Short, flags uint) values {
	begin := time.Now()
	records, err := dcgm.EntitiesGetLatestValues([]dcgm.GroupEntityPair{entity}, fields, flags)
	v := values{missing: backend.Failed, took: time.Since(begin)}
	if e, ok := errors.AsType[*dcgm.Error](err); ok {
		v.code = int(e.Code)
		// "Not supported" for a whole call blames one of its fields, and must not turn
		// the others into placeholder zeros.
		switch v.code {
		case dcgm.DCGM_ST_NO_PERMISSION, dcgm.DCGM_ST_REQUIRES_ROOT:
			v.missing = backend.NoPermission
		case dcgm.DCGM_ST_CONNECTION_NOT_VALID:
			v.fatal = b.unreachable(err)
		case dcgm.DCGM_ST_GPU_IS_LOST:
			v.fatal = backend.Faultf(backend.Lost, "cannot read the GPU: %v", err)
		}
	}
	// Records come in any order. Those of global fields belong to no entity.
	v.byField = make(map[dcgm.Short]*dcgm.FieldValue_v2, len(records))
	for i := range records {
		r := &records[i]
		if entity.EntityGroupId == dcgm.FE_NONE || (r.EntityGroupId == entity.EntityGroupId && r.EntityID == entity.EntityId) {
			v.byField[r.FieldID] = r
		}
	}
	return v
}

func statusOf(code int) backend.Status {
	switch code {
	case dcgm.DCGM_ST_OK:
		return backend.OK
	case dcgm.DCGM_ST_NOT_SUPPORTED, dcgm.DCGM_ST_UNKNOWN_FIELD, dcgm.DCGM_ST_PROFILING_NOT_SUPPORTED:
		return backend.Unsupported
	case dcgm.DCGM_ST_NO_PERMISSION, dcgm.DCGM_ST_REQUIRES_ROOT:
		return backend.NoPermission
	default:
		return backend.Failed
	}
}

// blank classifies a blank by its distance from the first blank of its type.
func blank(offset float64) backend.Reading {
	switch offset {
	case 2:
		return backend.Reading{Status: backend.Unsupported}
	case 3:
		return backend.Reading{Status: backend.NoPermission}
	default:
		return backend.Reading{Status: backend.Failed}
	}
}

// number returns a numeric field. DCGM often gives a blank under the status OK.
func (v values) number(field dcgm.Short) backend.Reading {
	r := v.byField[field]
	switch {
	case r == nil:
		return backend.Reading{Status: v.missing}
	case r.Status != dcgm.DCGM_ST_OK:
		return backend.Reading{Status: statusOf(r.Status)}
	case r.FieldType == dcgm.DCGM_FT_DOUBLE:
		if n := r.Float64(); n >= dcgm.DCGM_FT_FP64_BLANK {
			return blank(n - dcgm.DCGM_FT_FP64_BLANK)
		}
		return backend.Value(r.Float64())
	case r.FieldType != dcgm.DCGM_FT_INT64:
		return backend.Reading{Status: backend.Failed}
	}
	// A 64-bit counter may be far above the 32-bit blanks, so only those four are taken out.
	switch n := r.Int64(); {
	case n >= dcgm.DCGM_FT_INT64_BLANK:
		return blank(float64(n - dcgm.DCGM_FT_INT64_BLANK))
	case n >= dcgm.DCGM_FT_INT32_BLANK && n <= dcgm.DCGM_FT_INT32_NOT_PERMISSIONED:
		return blank(float64(n - dcgm.DCGM_FT_INT32_BLANK))
	default:
		return backend.Value(float64(n))
	}
}

// noteFailure notes the call behind a field, if the reading that was made of it is broken.
func (v values) noteFailure(dev *backend.Device, field dcgm.Short, made backend.Reading) {
	switch r := v.byField[field]; {
	case !made.Status.Broken():
	case r == nil:
		dev.NoteFailure(getLatestValues, v.code)
	default:
		dev.NoteFailure(fmt.Sprintf("%s(%d)", getLatestValues, field), r.Status)
	}
}

// recent is like number, for a watched field. It checks the age, because the engine keeps
// serving its last sample.
func (v values) recent(field dcgm.Short, maxAge time.Duration) backend.Reading {
	r := v.number(field)
	if r.OK() && time.Since(time.UnixMicro(v.byField[field].TS)).Abs() > maxAge {
		return backend.Reading{Status: backend.Failed}
	}
	return r
}

// text returns a string field, or "" for a blank.
func (v values) text(field dcgm.Short) string {
	r := v.byField[field]
	if r == nil || r.Status != dcgm.DCGM_ST_OK || r.StringValue == nil || strings.HasPrefix(*r.StringValue, "<<<") {
		return ""
	}
	return backend.Text(*r.StringValue)
}
