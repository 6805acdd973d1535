package accelplan_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"accelplan"
)

type keys = map[string]any

// One case of tests/bindings/conformance.json, whose README describes it.
type testCase struct {
	Call, Why, Type, Name, Catalog, Platform, Spec, On, Axes, File, Text, Model, Target string
	Dims, Sizes, Free, Required, Counts                                                 []int64
	Settings, Names, Arguments                                                          []string
	AxisNames                                                                           []string `json:"axis_names"`
	CudaCount                                                                           int64    `json:"cuda_count"`
	PerMachine                                                                          int64    `json:"per_machine"`
	MemoryBytes                                                                         int64    `json:"memory_bytes"`
	Shared                                                                              bool
	ID, Count                                                                           int64
	Options                                                                             map[string]string
	LaunchOptions                                                                       map[string]string `json:"launch_options"`
	Expect                                                                              map[string]json.RawMessage
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func orNil[T any](value T, ok bool) any {
	if !ok {
		return nil
	}
	return value
}

func mustOrNil[T any](value T, ok bool, err error) any { return orNil(must(value, err), ok) }

func hardware(name string) *accelplan.Topology { return must(accelplan.TopologyFromName(nil, name)) }

func (in testCase) answer(folder string) keys {
	switch in.Call {
	case "tensor":
		kind := must(accelplan.DataTypeFromName(in.Type))
		return keys{"name": orNil(kind.Name()), "bytes": mustOrNil(accelplan.TensorBytes(kind, in.Dims)),
			"text": must(accelplan.TensorDimsToText(in.Dims, 0))}
	case "instance":
		var catalog *accelplan.Catalog
		if in.Catalog != "" {
			catalog = must(accelplan.CatalogFromBuffer([]byte(in.Catalog), ""))
		}
		return keys{"vcpus": must(catalog.DescribeInstance(in.Name)).VCPUs,
			"accelerator": must(catalog.InstanceAccelerator(in.Name)), "devices": must(catalog.InstanceDeviceCount(in.Name)),
			"workers":      mustOrNil(catalog.InstanceWorkers(in.Name)),
			"usd_per_hour": mustOrNil(catalog.InstanceUSDPerHour(in.Name))}
	case "accelerator":
		catalog := must(accelplan.NewCatalog())
		id := must(catalog.AcceleratorID(in.Name, ""))
		return keys{"id": id, "platform_name": mustOrNil(catalog.AcceleratorPlatformName(id, in.Platform))}
	case "select":
		selection := must(accelplan.SelectionFromText(in.Spec, in.CudaCount, accelplan.None, false))
		return keys{"ids": must(selection.IDs()), "root": orNil(selection.Root())}
	case "visible":
		selection := must(accelplan.NewSelection(hardware(in.On), in.Spec, in.Settings))
		return keys{"ids": must(selection.IDs()), "physical": must(selection.Physical()),
			"child": must(selection.Describe()).Env["CUDA_VISIBLE_DEVICES"]}
	case "mesh":
		mesh := must(accelplan.NewMesh(in.Name, in.Sizes, nil, in.AxisNames))
		return keys{"name": mesh.Name(), "last_axis": orNil(mesh.AxisName(-1)),
			"group": must(mesh.Group(in.Axes, in.ID)), "coordinates": must(mesh.Coordinates(in.ID))}
	case "topology":
		path := filepath.Join(folder, in.File)
		if in.Text != "" {
			check(os.WriteFile(path, []byte(in.Text), 0o600))
		}
		topology := must(accelplan.TopologyFromPath(nil, path))
		link := must(topology.Link(0, 1))
		return keys{"devices": topology.DeviceCount(), "machine": orNil(topology.MachineName(0)),
			"recorded_machine": must(topology.Describe()).Machines[0].Name, "uuid": orNil(topology.DeviceUUID(0)),
			"link": orNil(link.Type.Name()), "lanes": link.Lanes}
	case "place":
		placed := must(hardware(in.On).Place(in.Count, in.Free, accelplan.PlaceOptions{RequiredIDs: in.Required}))
		return keys{"ids": placed.IDs, "optimal": placed.Optimal, "has_bottleneck": placed.BottleneckBytesPerS != nil}
	case "cluster":
		cluster := must(accelplan.NewCluster(hardware(in.On)))
		var claimed []bool
		for i, name := range in.Names {
			claimed = append(claimed, must(cluster.Claim(name, in.Counts[i], accelplan.ClaimOptions{PerMachine: in.PerMachine,
				MemoryBytes: in.MemoryBytes, Shared: in.Shared})))
		}
		free := len(must(cluster.AvailableDevices()))
		must(cluster.Release(in.Names[0]))
		return keys{"claimed": claimed, "free": free, "free_after_release": len(must(cluster.AvailableDevices()))}
	case "model":
		model := must(accelplan.ModelFromName(in.Name))
		return keys{"parameters": model.Parameters(), "weight_bytes": model.WeightBytes(),
			"kv_bytes_per_token": orNil(model.KVBytesPerToken()), "max_context": orNil(model.MaxContext())}
	case "plan":
		plan := must(accelplan.PlanFromNames(in.Model, in.On, accelplan.Options{Flags: in.Options}))
		return keys{"fits": plan.Fits(), "reason": orNil(plan.Reason()), "tp": plan.TP(), "pp": plan.PP(),
			"context": plan.Context(), "devices": must(plan.Devices()),
			"weights_bytes":          must(plan.MemoryBytes(accelplan.MemoryKindWeights, accelplan.None)),
			"recorded_weights_bytes": must(plan.Describe()).Memory.WeightsBytes}
	case "training":
		plan := must(accelplan.PlanFromNames(in.Model, in.On, accelplan.Options{Flags: in.Options}))
		result := must(plan.Describe())
		return keys{"fits": plan.Fits(), "max_concurrency": orNil(plan.MaxConcurrency()),
			"gradients_bytes": must(plan.MemoryBytes(accelplan.MemoryKindGradients, accelplan.None)),
			"optimizer_bytes": must(plan.MemoryBytes(accelplan.MemoryKindOptimizer, accelplan.None)),
			"method":          result.Training.Method, "zero": result.Training.Zero, "serves": result.Serving != nil}
	case "launch":
		plan := must(accelplan.PlanFromNames(in.Model, in.On, accelplan.Options{Flags: in.Options}))
		options := accelplan.LaunchOptions{Flags: in.LaunchOptions}
		launch := must(plan.Launch(in.Target, in.Arguments, options))
		again := must(accelplan.LaunchFromBuffer([]byte(must(plan.JSON())), "", in.Target, in.Arguments, options))
		processes := must(launch.Describe()).Processes
		var programs []string
		for _, process := range processes {
			programs = append(programs, process.Argv[0])
		}
		return keys{"programs": programs, "last_argument": processes[0].Argv[len(processes[0].Argv)-1],
			"note": processes[0].Env["NOTE"], "same_when_saved": launch.Text() == again.Text()}
	case "check":
		options := accelplan.Options{Flags: in.Options}
		read := must(accelplan.CheckFromCommand(in.Arguments, options))
		made := must(accelplan.NewCheck(in.Arguments, must(accelplan.ModelFromName(in.Model)), hardware(in.On), options))
		plan := must(made.Plan(0))
		return keys{"named": mustOrNil(read.Model(0)), "fits": made.Fits(), "tp": plan.TP(), "tight": plan.Tight(),
			"unread": must(made.Describe()).Jobs[0].Unread}
	case "check_file":
		read := must(accelplan.CheckFromBuffer(nil, []byte(in.Text), in.File, accelplan.Options{}))
		builder := must(accelplan.NewCheckBuilder())
		check(builder.AddCheck(read))
		name, _, err := read.Model(0)
		check(err)
		check(builder.PlanJob(0, must(accelplan.ModelFromName(name)), nil, accelplan.Options{}))
		made := must(builder.Build())
		job := must(made.Describe()).Jobs[0]
		return keys{"fits": made.Fits(), "job_line": job.Line, "accelerator": job.Accelerator}
	case "gguf":
		model := must(accelplan.ModelFromBuffer(must(hex.DecodeString(in.Text)), ""))
		plan := must(accelplan.NewPlan(model, must(accelplan.TopologyFromName(nil, in.On)), accelplan.Options{Flags: in.Options}))
		record := must(plan.Describe())
		return keys{"is_gguf": model.IsGGUF(), "weight_bytes": model.WeightBytes(), "fits": plan.Fits(),
			"gpu_layers": record.Offload.GPULayers, "host_weights_bytes": record.Host.WeightsBytes}
	case "suggest":
		made := must(accelplan.NewSuggestion(must(accelplan.TopologyFromName(nil, in.On)), accelplan.Options{Flags: in.Options}))
		first := must(made.Describe()).Choices[0]
		return keys{"first_fits": must(made.Plan(0)).Fits(), "first": first.Model, "quant": first.Quant}
	case "recommend":
		model := must(accelplan.ModelFromName(in.Model))
		choices := must(accelplan.NewRecommendation(model, nil, accelplan.Options{Flags: in.Options}))
		var instances []string
		for i := range choices.Count() {
			instances = append(instances, must(choices.Instance(i)))
		}
		return keys{"instances": instances, "first_fits": must(choices.Plan(0)).Fits()}
	}
	panic("no call is named " + in.Call)
}

func (in testCase) outcome(folder string) (result keys) {
	defer func() {
		if thrown := recover(); thrown != nil {
			var failure *accelplan.Error
			if err, _ := thrown.(error); !errors.As(err, &failure) {
				panic(thrown)
			}
			result = keys{"status": failure.Status.String(), "reason": failure.Reason,
				"line": orNil(failure.Line, failure.Line != 0), "mentions": failure.Message}
		}
	}()
	return in.answer(folder)
}

func TestConformance(t *testing.T) {
	var cases []testCase
	check(json.Unmarshal(must(os.ReadFile("../conformance.json")), &cases))
	for _, in := range cases {
		t.Run(in.Why, func(t *testing.T) {
			result := in.outcome(t.TempDir())
			for key, written := range in.Expect {
				var expected bytes.Buffer
				check(json.Compact(&expected, written))
				value, found := result[key]
				agrees := found && bytes.Equal(must(json.Marshal(value)), expected.Bytes())
				if key == "mentions" {
					agrees = strings.Contains(fmt.Sprint(value), strings.Trim(expected.String(), `"`))
				}
				if !agrees {
					t.Errorf("%s is not %s in %s", key, written, must(json.Marshal(result)))
				}
			}
		})
	}
}
