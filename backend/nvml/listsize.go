package nvml

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

static int exported(const char *symbol) { return dlsym(RTLD_DEFAULT, symbol) != NULL; }

static int list_size(const char *symbol, void *device, unsigned *count) {
	int (*list)(void *, unsigned *, void *) = dlsym(RTLD_DEFAULT, symbol);
	return list ? list(device, count, NULL) : 13; // NVML_ERROR_FUNCTION_NOT_FOUND
}
*/
import "C"

import (
	"reflect"
	"unsafe"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// exported reports whether a loaded library has a function. The binding can only tell after it
// has called the library.
func exported(symbol string) bool {
	name := C.CString(symbol)
	defer C.free(unsafe.Pointer(name))
	return C.exported(name) != 0
}

// pointerOf returns the driver's handle inside the binding's.
func pointerOf(device nvml.Device) unsafe.Pointer {
	return reflect.ValueOf(device).Field(0).UnsafePointer()
}

// maxListed is far more processes than a GPU has contexts for.
const maxListed = 1 << 17

// bounded asks for the size of a process list before the binding fetches it. The binding
// doubles its buffer for as long as the driver calls it too small, up to all the host's memory.
func bounded(symbol string, device nvml.Device, fetch func() ([]nvml.ProcessInfo, nvml.Return)) ([]nvml.ProcessInfo, nvml.Return) {
	name := C.CString(symbol)
	defer C.free(unsafe.Pointer(name))
	var count C.unsigned
	ret := nvml.Return(C.list_size(name, pointerOf(device), &count))
	if (ret == nvml.ERROR_INSUFFICIENT_SIZE || ret == nvml.SUCCESS) && count > 0 {
		if count > maxListed {
			return nil, nvml.ERROR_INSUFFICIENT_SIZE
		}
		return fetch()
	}
	return nil, ret
}
