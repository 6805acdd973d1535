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

// configure gives the library's form of the options, which lasts until finish.
func (c *call) configure(options *Options) uintptr {
	var out struct{ options, failure uintptr }
	if status := raw.Accelplan_options_create(&out.options, &out.failure); status != 0 {
		c.fail(takeError(status, out.failure))
		return 0
	}
	c.options = out.options
	set := func(name, value string) {
		if packed := c.texts(name, value); c.err == nil {
			if status := raw.Accelplan_options_set(c.options, &packed[0], &packed[len(name)+1], &out.failure); status != 0 {
				c.fail(takeError(status, out.failure))
			}
		}
	}
	options.each(set)
	if len(options.Flags) > 0 {
		for _, name := range slices.Sorted(maps.Keys(options.Flags)) {
			set(name, options.Flags[name])
		}
	}
	return c.options
}

func integerText(value int64) string { return strconv.FormatInt(value, 10) }

func sizeText(bytes int64) string { return integerText(bytes) + "B" }

func realText(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }
