package accelplan

import (
	"encoding/json"
	"strings"
	"unsafe"
)

// A call turns Go's values into the library's, and keeps them alive until finish. If one cannot cross, err says why.
type call struct {
	err       error
	held      [6]*handle
	heldCount int
	locked    *handle
	options   uintptr
}

func (c *call) finish() {
	if c.options != 0 {
		accelplan_options_free(c.options)
	}
	if c.locked != nil {
		c.locked.turn.Unlock()
	}
	for _, h := range c.held[:c.heldCount] {
		h.release()
	}
}

func (c *call) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *call) share(h *handle) uintptr {
	if !h.acquire() {
		c.fail(ErrClosed)
		return 0
	}
	c.held[c.heldCount] = h
	c.heldCount++
	return h.address
}

func (c *call) shareIf(given bool, h *handle) uintptr {
	if !given {
		return 0
	}
	return c.share(h)
}

func (c *call) lock(h *handle) uintptr {
	address := c.share(h)
	if address != 0 {
		h.turn.Lock()
		c.locked = h
	}
	return address
}

func (c *call) texts(texts ...string) []byte {
	size := len(texts)
	for _, text := range texts {
		size += len(text)
	}
	return c.pack(make([]byte, 0, size), texts...)
}

// pack appends each text, followed by a NUL.
func (c *call) pack(packed []byte, texts ...string) []byte {
	for _, text := range texts {
		if strings.IndexByte(text, 0) >= 0 {
			c.fail(refusal("encoding", "text must not contain a NUL character"))
			return nil
		}
		packed = append(append(packed, text...), 0)
	}
	return packed
}

func (c *call) text(text string) *byte { return unsafe.SliceData(c.texts(text)) }

func (c *call) optionalText(text string) *byte {
	if text == "" {
		return nil
	}
	return c.text(text)
}

// detached copies a caller's slice. cgo would panic on one that is part of a struct with pointers in it.
func detached[T any](items []T) []T { return append([]T(nil), items...) }

func zeroAsNone(number int64) int64 {
	if number == 0 {
		return None
	}
	return number
}

func flag(value bool) int32 {
	if value {
		return 1
	}
	return 0
}

// A buffer takes an array from the library: its length first, then as many items as there is room for.
type buffer []int64

func newBuffer(expected int64) buffer { return make(buffer, 1+min(max(expected, 15), 1<<16)) }

// grew makes room for the whole array, and says whether the call must be made again.
func (b *buffer) grew() bool {
	count := (*b)[0]
	if count < int64(len(*b)) {
		return false
	}
	*b = make(buffer, 1+count)
	return true
}

func (b buffer) items() []int64 { return b[1 : 1+b[0]] }

func view(text *byte) []byte {
	size := 0
	for text != nil && *(*byte)(unsafe.Add(unsafe.Pointer(text), size)) != 0 {
		size++
	}
	return unsafe.Slice(text, size)
}

// lent copies text that stays the library's.
func lent(text *byte) string { return string(view(text)) }

// owned copies text, and frees it.
func owned(text *byte) string {
	defer accelplan_string_free(uintptr(unsafe.Pointer(text)))
	return lent(text)
}

func known[T any](value T, isKnown bool) *T {
	if !isKnown {
		return nil
	}
	return &value
}

func decode[T any](text string, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	record := new(T)
	if err := json.Unmarshal([]byte(text), record); err != nil {
		return nil, &Error{Status: StatusInternal, Reason: "bad_result", Message: err.Error()}
	}
	return record, nil
}
