package nvml

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
)

const getFieldValues = "nvmlDeviceGetFieldValues"

// fieldIDs lists what is read in one nvmlDeviceGetFieldValues call.
var fieldIDs = []struct {
	field backend.Field
	id    uint32
}{
	{backend.MemoryTemperature, nvml.FI_DEV_MEMORY_TEMP},
	{backend.PowerInstant, nvml.FI_DEV_POWER_INSTANT},
	{backend.RecoveryAction, nvml.FI_DEV_GET_GPU_RECOVERY_ACTION},
	{backend.PowerCapTime, nvml.FI_DEV_PERF_POLICY_POWER},
	{backend.ThermalTime, nvml.FI_DEV_PERF_POLICY_THERMAL},
	{backend.SyncBoostTime, nvml.FI_DEV_PERF_POLICY_SYNC_BOOST},
	{backend.BoardLimitTime, nvml.FI_DEV_PERF_POLICY_BOARD_LIMIT},
	{backend.LowUtilizationTime, nvml.FI_DEV_PERF_POLICY_LOW_UTILIZATION},
	{backend.ReliabilityTime, nvml.FI_DEV_PERF_POLICY_RELIABILITY},
	{backend.SoftwareThermalTime, nvml.FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN},
	{backend.HardwareThermalTime, nvml.FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN},
	{backend.PowerBrakeTime, nvml.FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN},
	{backend.ECCCorrected, nvml.FI_DEV_ECC_SBE_AGG_TOTAL},
	{backend.ECCUncorrected, nvml.FI_DEV_ECC_DBE_AGG_TOTAL},
	{backend.ECCVolatileCorrected, nvml.FI_DEV_ECC_SBE_VOL_TOTAL},
	{backend.ECCVolatileUncorrected, nvml.FI_DEV_ECC_DBE_VOL_TOTAL},
	{backend.RetiredSingleBit, nvml.FI_DEV_RETIRED_SBE},
	{backend.RetiredDoubleBit, nvml.FI_DEV_RETIRED_DBE},
	{backend.RetirementPending, nvml.FI_DEV_RETIRED_PENDING},
	{backend.LinkFlitErrors, nvml.FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL},
	{backend.LinkDataErrors, nvml.FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL},
	{backend.LinkReplays, nvml.FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL},
	{backend.LinkRecoveries, nvml.FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL},
}

func (g *gpu) readFieldValues() {
	if !g.version.timesSlowdowns() {
		for _, f := range []backend.Field{backend.SoftwareThermalTime, backend.HardwareThermalTime, backend.PowerBrakeTime} {
			g.set(getFieldValues, f, backend.Reading{Status: backend.Unsupported})
		}
	}
	var fields []backend.Field
	var query []nvml.FieldValue
	for _, row := range fieldIDs {
		if g.lacks(row.field) {
			fields = append(fields, row.field)
			query = append(query, nvml.FieldValue{FieldId: row.id})
		}
	}
	wantsLinks := g.req.Need.Any(backend.NeedNVLink)
	if wantsLinks {
		query = append(query, nvml.FieldValue{FieldId: nvml.FI_DEV_NVLINK_LINK_COUNT})
	}
	values := g.fieldValues(query)
	for i, field := range fields {
		g.set(getFieldValues, field, values[i])
	}
	if wantsLinks {
		g.linkCount = g.upTo(getFieldValues, values[len(fields)], maxLinks)
	}
}

// fieldValues returns one reading per entry of the query.
func (g *gpu) fieldValues(query []nvml.FieldValue) []backend.Reading {
	if len(query) == 0 {
		return nil
	}
	for i := range query {
		query[i].NvmlReturn = uint32(nvml.ERROR_UNKNOWN) // or an untouched entry would read as a good 0
	}
	status := g.callLocked(g.fieldValuesLock, getFieldValues, func() nvml.Return { return g.handle.GetFieldValues(query) })
	readings := make([]backend.Reading, len(query))
	for i, entry := range query {
		readings[i].Status = status
		if status == backend.OK {
			readings[i] = g.fieldValue(entry)
		}
	}
	return readings
}

// fieldValue reads one entry of an answer. Each has its own return code.
func (g *gpu) fieldValue(entry nvml.FieldValue) backend.Reading {
	switch ret := nvml.Return(entry.NvmlReturn); ret {
	case nvml.SUCCESS:
		value := decode(nvml.ValueType(entry.ValueType), entry.Value).Within(0, backend.MaxCounter)
		if !value.OK() {
			g.noteFailure(getFieldValues, nvml.SUCCESS)
		}
		return value
	case nvml.ERROR_INVALID_ARGUMENT: // an id that is newer than the driver
		return backend.Reading{Status: backend.Unsupported}
	default:
		return backend.Reading{Status: g.status(fmt.Sprintf("%s(%d)", getFieldValues, entry.FieldId), ret)}
	}
}

// orOlderCall returns a field value, or else what an older call gives for the same thing. That
// serves old drivers, and a GPU whose field values are blocked by another GPU.
func orOlderCall[T number](g *gpu, value backend.Reading, symbol string, f func() (T, nvml.Return)) backend.Reading {
	if value.OK() {
		return value
	}
	older := g.upTo(symbol, read(g, symbol, f), backend.MaxCounter)
	if older.Status == backend.Unsupported {
		return value // which may be a failure, and must not turn into a placeholder 0
	}
	return older
}

// decode reads NVML's value union.
func decode(kind nvml.ValueType, raw [8]byte) backend.Reading {
	order := binary.NativeEndian
	switch kind {
	case nvml.VALUE_TYPE_DOUBLE:
		return backend.Value(math.Float64frombits(order.Uint64(raw[:])))
	case nvml.VALUE_TYPE_UNSIGNED_INT:
		return backend.Value(float64(order.Uint32(raw[:]))).Within(0, math.MaxUint32-1)
	case nvml.VALUE_TYPE_UNSIGNED_LONG, nvml.VALUE_TYPE_UNSIGNED_LONG_LONG:
		return backend.Value(float64(order.Uint64(raw[:])))
	case nvml.VALUE_TYPE_SIGNED_LONG_LONG:
		return backend.Value(float64(int64(order.Uint64(raw[:]))))
	case nvml.VALUE_TYPE_SIGNED_INT:
		return backend.Value(float64(int32(order.Uint32(raw[:]))))
	case nvml.VALUE_TYPE_UNSIGNED_SHORT:
		return backend.Value(float64(order.Uint16(raw[:])))
	default:
		return backend.Reading{Status: backend.Failed}
	}
}
