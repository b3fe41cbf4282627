package nvml

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

static int exported(const char *symbol) { return dlsym(RTLD_DEFAULT, symbol) != NULL; }

static int list_processes(const char *symbol, void *device, unsigned *count, void *entries) {
	int (*list)(void *, unsigned *, void *) = dlsym(RTLD_DEFAULT, symbol);
	return list ? list(device, count, entries) : 13; // NVML_ERROR_FUNCTION_NOT_FOUND
}
*/
import "C"

import (
	"reflect"
	"unsafe"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// This file has the two things that the binding cannot do.

// exported reports whether a loaded library has a function. The binding can only tell after it
// has called the library.
func exported(symbol string) bool {
	name := C.CString(symbol)
	defer C.free(unsafe.Pointer(name))
	return C.exported(name) != 0
}

const (
	// usualListSize is room for the processes of nearly any GPU.
	usualListSize = 256
	// maxListSize is far more processes than a GPU has contexts for.
	maxListSize = 1 << 17
)

// fetchProcesses calls one of the driver's process lists, whose entries have the type T.
//
// The binding starts with room for one entry, so it needs two calls that each lock all GPUs. It
// also doubles its buffer for as long as the driver calls it too small, up to all the host's memory.
func fetchProcesses[T any](symbol string, device nvml.Device) ([]T, nvml.Return) {
	name := C.CString(symbol)
	defer C.free(unsafe.Pointer(name))
	handle := reflect.ValueOf(device).Field(0).UnsafePointer()

	for size := usualListSize; size <= maxListSize; {
		entries := make([]T, size)
		count := C.unsigned(size)
		ret := nvml.Return(C.list_processes(name, handle, &count, unsafe.Pointer(&entries[0])))
		fits := int(count) <= size
		if fits && ret == nvml.SUCCESS {
			return entries[:count], ret
		}
		if fits || (ret != nvml.SUCCESS && ret != nvml.ERROR_INSUFFICIENT_SIZE) {
			return nil, ret
		}
		size = 2 * int(count)
	}
	return nil, nvml.ERROR_INSUFFICIENT_SIZE
}
