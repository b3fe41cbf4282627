package nvml

/*
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

typedef struct {
	sem_t asked, answered;
	void *device;
	int counter, code;
	unsigned value;
} caller;

static void take(sem_t *s) { while (sem_wait(s)) {} }

static void *serve(void *argument) {
	for (caller *c = argument;; sem_post(&c->answered)) {
		take(&c->asked);
		int (*call)(void *, int, unsigned *) = dlsym(RTLD_DEFAULT, "nvmlDeviceGetPcieThroughput");
		c->code = call(c->device, c->counter, &c->value);
	}
	return NULL;
}

static caller *new_caller(void) {
	caller *c = calloc(1, sizeof *c);
	pthread_t thread;
	if (c && !sem_init(&c->asked, 0, 0) && !sem_init(&c->answered, 0, 0) && !pthread_create(&thread, NULL, serve, c))
		return c;
	free(c);
	return NULL;
}

static void ask(caller *c, void *device, int counter) {
	c->device = device;
	c->counter = counter;
	sem_post(&c->asked);
}
*/
import "C"

import (
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
)

// throughputTime is how long the driver counts in each call.
const throughputTime = 20 * time.Millisecond

// A caller is a C thread that asks for PCIe throughput. For a goroutine that blocks in C, Go's
// runtime polls and hands its processor on, and for 16 that costs more than all other readings.
type caller = *C.caller

// idleCaller returns nil if no thread can be started.
func (b *Backend) idleCaller() caller {
	select {
	case c := <-b.callers:
		return c
	default:
		return C.new_caller()
	}
}

// startThroughput asks for a direction of the PCIe traffic, and returns the function that awaits it.
func (g *gpu) startThroughput(field backend.Field, counter nvml.PcieUtilCounter) (await func()) {
	const symbol = "nvmlDeviceGetPcieThroughput"
	var c caller
	if g.lacks(field) && g.has(symbol) && !g.lost {
		c = g.idleCaller()
	}
	if c == nil {
		return func() { scalarOf(g, field, symbol, g.handle.GetPcieThroughput, counter) }
	}
	C.ask(c, pointerOf(g.handle), C.int(counter))
	due := time.Now().Add(throughputTime)
	return func() {
		if C.sem_trywait(&c.answered) != 0 {
			time.Sleep(time.Until(due))
			C.take(&c.answered)
		}
		g.set(symbol, field, reading(uint32(c.value), g.status(symbol, nvml.Return(c.code))))
		g.callers <- c
	}
}
