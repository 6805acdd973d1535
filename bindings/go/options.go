package accelplan

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
)

// Switch is an option that is on, off or, as its zero value, left at its default.
type Switch string

// The two settings of a [Switch].
const (
	On  Switch = "true"
	Off Switch = "false"
)

// MarshalJSON gives true or false, or null for the default.
func (s Switch) MarshalJSON() ([]byte, error) {
	if s == "" {
		return []byte("null"), nil
	}
	return []byte(s), nil
}

// UnmarshalJSON takes true, false or null.
func (s *Switch) UnmarshalJSON(text []byte) error {
	var on *bool
	if err := json.Unmarshal(text, &on); err != nil || on == nil {
		return err
	}
	*s = Switch(strconv.FormatBool(*on))
	return nil
}

// Int gives a number for an option that can be set to 0, as in Options{Zero: accelplan.Int(0)}.
func Int(number int64) *int64 { return &number }

func (c *call) check(status int32, failure uintptr) {
	if status != 0 {
		c.fail(takeError(status, failure))
	}
}

// hasOptions makes the library's form of the options on first use. They last until finish.
func (c *call) hasOptions() bool {
	if c.err == nil && c.options == 0 {
		var out struct{ options, failure uintptr }
		status := accelplan_options_create(&out.options, &out.failure)
		c.check(status, out.failure)
		c.options = out.options
	}
	return c.err == nil
}

func (c *call) set(name, value string) {
	var room [64]byte
	if packed := c.pack(room[:0], name, value); c.hasOptions() {
		var failure uintptr
		status := accelplan_options_set(c.options, &packed[0], &packed[len(name)+1], &failure)
		c.check(status, failure)
	}
}

func (c *call) setDraft(draft *Model) {
	if model := c.share(draft.handle()); c.hasOptions() {
		var failure uintptr
		status := accelplan_options_set_draft(c.options, accelplan_model_name(model), model, &failure)
		c.check(status, failure)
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
