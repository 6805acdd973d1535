// Plans a model without cgo: CGO_ENABLED=0 go run . llama-3.1-70b p5.48xlarge
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/ebitengine/purego"
)

var (
	abiVersion       func() int32
	errorMessage     func(failure uintptr) string
	modelFromName    func(name string, model, failure *uintptr) int32
	topologyFromName func(catalog uintptr, name string, topology, failure *uintptr) int32
	planCreate       func(model, topology, options uintptr, plan, failure *uintptr) int32
	planFits         func(plan uintptr) int32
	planTP           func(plan uintptr) int64

	errorFree, modelFree, topologyFree, planFree func(uintptr)
)

func load() error {
	library, err := purego.Dlopen("libaccelplan.so.1", purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return err
	}
	purego.RegisterLibFunc(&abiVersion, library, "accelplan_abi_version")
	if version := abiVersion(); version != 1 {
		return fmt.Errorf("the library has ABI version %d, not 1", version)
	}
	for name, function := range map[string]any{
		"error_message": &errorMessage, "error_free": &errorFree,
		"model_from_name": &modelFromName, "model_free": &modelFree,
		"topology_from_name": &topologyFromName, "topology_free": &topologyFree,
		"plan_create": &planCreate, "plan_fits": &planFits, "plan_tp": &planTP, "plan_free": &planFree,
	} {
		purego.RegisterLibFunc(function, library, "accelplan_"+name)
	}
	return nil
}

func run() error {
	if len(os.Args) != 3 {
		return fmt.Errorf("usage: %s MODEL HARDWARE", os.Args[0])
	}
	if err := load(); err != nil {
		return err
	}
	var model, topology, plan, failure uintptr
	defer func() {
		errorFree(failure)
		planFree(plan)
		topologyFree(topology)
		modelFree(model)
	}()
	if modelFromName(os.Args[1], &model, &failure) != 0 || topologyFromName(0, os.Args[2], &topology, &failure) != 0 ||
		planCreate(model, topology, 0, &plan, &failure) != 0 {
		return errors.New(errorMessage(failure))
	}
	verdict := "fits"
	if planFits(plan) == 0 {
		verdict = "does not fit"
	}
	fmt.Printf("%s, tp %d\n", verdict, planTP(plan))
	return nil
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}
