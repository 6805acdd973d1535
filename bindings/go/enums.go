package accelplan

import "fmt"

// nameOf also names a value that only a later library knows.
func nameOf[Enum ~int32](value Enum, names map[Enum]string, kind string) string {
	if name, ok := names[value]; ok {
		return name
	}
	return fmt.Sprintf("%s(%d)", kind, int32(value))
}

func setByName[Enum ~int32](value *Enum, names map[Enum]string, kind, name string) error {
	for each, own := range names {
		if own == name {
			*value = each
			return nil
		}
	}
	return refusal("bad_value", fmt.Sprintf("no %s is named %q", kind, name))
}
