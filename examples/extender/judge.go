package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"accelplan"
)

const prefix = "accelplan/"

// The options that a pod may set. Those that describe hardware, such as "nodes", would let it claim any fit.
var podOptions = []string{
	"engine", "context", "concurrency", "tp", "pp", "dp", "dtype", "kv-dtype", "quant", "utilization", "reserve",
}

var deviceResources = []string{"nvidia.com/gpu", "amd.com/gpu", "aws.amazon.com/neuron"}

type pod struct {
	Metadata struct{ Annotations map[string]string }
	Spec     struct {
		Containers []struct {
			Resources struct{ Limits map[string]string }
		}
	}
}

// devices is the most that one container asks for, since an engine sees only its own container's.
func (p pod) devices() (most int) {
	for _, container := range p.Spec.Containers {
		for _, resource := range deviceResources {
			count, _ := strconv.Atoi(container.Resources.Limits[resource])
			most = max(most, count)
		}
	}
	return most
}

func (p pod) options() (accelplan.Options, error) {
	options := accelplan.Options{Devices: strconv.Itoa(p.devices()), Flags: map[string]string{}}
	if p.devices() == 0 {
		return options, fmt.Errorf("the pod has no limit on any of %s", strings.Join(deviceResources, ", "))
	}
	for key, value := range p.Metadata.Annotations {
		if name, ours := strings.CutPrefix(key, prefix); ours && name != "model" {
			if !slices.Contains(podOptions, name) {
				return options, fmt.Errorf("the annotation %s is not one of %s", key, strings.Join(podOptions, ", "))
			}
			options.Flags[name] = value
		}
	}
	return options, nil
}

type verdict struct {
	node    json.RawMessage
	name    string
	refusal error
	// Whether the model fits by more than the error of the plan's estimates.
	hasRoom     bool
	deviceBytes int64
}

// judge plans the pod's model on each node. A pod that names no model may go anywhere.
func judge(p pod, nodes []json.RawMessage) []verdict {
	name, hasModel := p.Metadata.Annotations[prefix+"model"]
	// By name only: unlike ModelFromSpec, this never opens a file.
	model, badModel := accelplan.ModelFromName(name)
	defer model.Close()
	options, badOptions := p.options()

	verdicts := make([]verdict, len(nodes))
	for i, node := range nodes {
		var object struct{ Metadata struct{ Name string } }
		badNode := json.Unmarshal(node, &object)
		v := &verdicts[i]
		v.node, v.name = node, object.Metadata.Name
		if hasModel {
			if v.refusal = errors.Join(badModel, badOptions, badNode); v.refusal == nil {
				v.refusal = v.plan(model, options)
			}
		}
	}
	return verdicts
}

func (v *verdict) plan(model *accelplan.Model, options accelplan.Options) error {
	topology, err := accelplan.TopologyFromBuffer(nil, v.node, "node")
	if err != nil {
		return err
	}
	defer topology.Close()
	plan, err := accelplan.NewPlan(model, topology, options)
	if err != nil {
		return err
	}
	defer plan.Close()
	if reason, refused := plan.Reason(); refused {
		if short := plan.ShortBytes(); short > 0 {
			reason += fmt.Sprintf(", %.1f GiB short on a device", float64(short)/accelplan.GiB)
		}
		return fmt.Errorf("%s does not fit (%s)", model.Name(), reason)
	}
	if v.deviceBytes, err = plan.MemoryBytes(accelplan.MemoryKindTotal, accelplan.None); err != nil {
		return err
	}
	v.hasRoom = !plan.Tight()
	return nil
}
