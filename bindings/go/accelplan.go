// Package accelplan answers whether a model fits some accelerators, on which devices, in which mesh, and with how
// many bytes on each.
//
// Every type may be shared between goroutines. Close releases a value's memory at once; otherwise the garbage
// collector does. After Close, a method that returns an error returns [ErrClosed], and any other gives -1, false
// or "".
//
// An optional input is left out with "", nil or [None]. A result that may be unknown comes with a bool, or is a
// nil field.
//
// It calls libaccelplan through cgo. Without cgo it still compiles, and every call that can fail gives [ErrNoCgo].
package accelplan

// None leaves out an optional number.
const None = -1

// Units for sizes in bytes.
const (
	KiB = 1 << 10
	MiB = 1 << 20
	GiB = 1 << 30
)

// PlanFromNames plans a preset, such as "llama-3.1-70b", on hardware of the built-in catalog, such as "p5.48xlarge".
// It opens no file but a draft's. To plan often, load both once and call [NewPlan].
func PlanFromNames(model, hardware string, options Options) (*Plan, error) {
	loaded, err := ModelFromName(model)
	if err != nil {
		return nil, err
	}
	defer loaded.Close()
	topology, err := TopologyFromName(nil, hardware)
	if err != nil {
		return nil, err
	}
	defer topology.Close()
	return NewPlan(loaded, topology, options)
}

// CheckFromNames says whether a command that names a preset, such as {"vllm", "serve", "Qwen/Qwen3-8B"}, fits hardware
// of the built-in catalog. For any other model or hardware, load it and call [NewCheck].
func CheckFromNames(command []string, hardware string, options Options) (*Check, error) {
	read, err := CheckFromCommand(command, options)
	if err != nil {
		return nil, err
	}
	defer read.Close()
	name, isNamed, err := read.Model(0)
	if err != nil {
		return nil, err
	}
	if !isNamed {
		return nil, &Error{Status: StatusNotFound, Reason: "unknown_model", Message: "the command names no model"}
	}
	model, err := ModelFromName(name)
	if err != nil {
		return nil, err
	}
	defer model.Close()
	topology, err := TopologyFromName(nil, hardware)
	if err != nil {
		return nil, err
	}
	defer topology.Close()
	return NewCheck(command, model, topology, options)
}
