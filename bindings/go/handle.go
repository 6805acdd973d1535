package accelplan

import (
	"runtime"
	"sync"
	"sync/atomic"
)

const (
	closedBit = 1
	oneCall   = 2
)

// A handle owns an object of the library. It counts the calls that use it, so that Close never waits and never frees
// memory under one: whichever comes last frees it.
type handle struct {
	address uintptr
	free    func(uintptr)
	cleanup runtime.Cleanup
	state   atomic.Int64
	// Held during each call on an object that is for one thread at a time.
	turn sync.Mutex
}

func newHandle(address uintptr, free func(uintptr)) *handle {
	h := &handle{address: address, free: free}
	h.cleanup = runtime.AddCleanup(h, free, address)
	return h
}

func (h *handle) acquire() bool {
	for h != nil {
		state := h.state.Load()
		if state&closedBit != 0 {
			break
		}
		if h.state.CompareAndSwap(state, state+oneCall) {
			return true
		}
	}
	return false
}

func (h *handle) release() {
	if h.state.Add(-oneCall) == closedBit {
		h.destroy()
	}
}

func (h *handle) close() error {
	if h != nil && h.state.Or(closedBit) == 0 {
		h.destroy()
	}
	return nil
}

func (h *handle) destroy() {
	h.cleanup.Stop()
	h.free(h.address)
	// Stop is only sure to work while h is reachable.
	runtime.KeepAlive(h)
}
