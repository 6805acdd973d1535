package accelplan

import (
	"maps"
	"slices"
	"strconv"

	raw "accelplan/internal/generated"
)

// Switch is an option that is on, off or, as its zero value, left at its default.
type Switch string

// The two settings of a [Switch].
const (
	On  Switch = "true"
	Off Switch = "false"
)

// Int gives a number for an option that can be set to 0, as in Options{Zero: accelplan.Int(0)}.
func Int(number int64) *int64 { return &number }

// set adds to the library's form of the options, which is made on first use and lasts until finish.
func (c *call) set(name, value string) {
	var room [64]byte
	packed := c.pack(room[:0], name, value)
	if c.err != nil {
		return
	}
	var status int32
	var out struct{ options, failure uintptr }
	if c.options == 0 {
		status = raw.Accelplan_options_create(&out.options, &out.failure)
		c.options = out.options
	}
	if status == 0 {
		status = raw.Accelplan_options_set(c.options, &packed[0], &packed[len(name)+1], &out.failure)
	}
	if status != 0 {
		c.fail(takeError(status, out.failure))
	}
}

// setFlags sets the last of the options, and gives them all.
func (c *call) setFlags(flags map[string]string) uintptr {
	if len(flags) > 0 {
		for _, name := range slices.Sorted(maps.Keys(flags)) {
			c.set(name, flags[name])
		}
	}
	return c.options
}

func integerText(value int64) string { return strconv.FormatInt(value, 10) }

func sizeText(bytes int64) string { return integerText(bytes) + "B" }

func realText(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }
