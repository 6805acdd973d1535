package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"strconv"
	"strings"
	"sync"

	"accelplan"
)

const prefix = "accelplan/"

// The options that a pod may set. Those that describe hardware, such as "nodes", would let it claim any fit.
var podOptions = []string{
	"engine", "context", "concurrency", "tp", "pp", "dp", "dtype", "kv-dtype", "quant", "utilization", "reserve",
}

// A pod with one of these labels is one of several that start an engine together.
var groupLabels = []string{"leaderworkerset.sigs.k8s.io/name", "ray.io/cluster"}

// What the engine would refuse, or an annotation's bad value. After any other error the pod is let through.
var podsFaults = []string{"bad_argument", "contradiction", "bad_option"}

type judge struct {
	cluster   *accelplan.Cluster
	readClaim readClaim
}

// The zero verdict lets a pod through unjudged.
type verdict struct {
	explain    func() string // nil unless the pod is refused
	roomyBytes int64         // of a device, when the pod fits by more than the error of the plan's estimates
}

func refusal(explain func() string) verdict {
	return verdict{explain: sync.OnceValue(func() string { return "accelplan: " + explain() })}
}

// decide judges a pod once for each kind of node. A node that the cluster lacks gets nil.
func (j judge) decide(ctx context.Context, manifest []byte, names []string, answer func([]string, []*verdict) any) (any, error) {
	kinds, err := j.cluster.MachineKinds(names)
	if err != nil {
		return nil, err
	}
	var w workload
	defer w.close()
	if err := json.Unmarshal(manifest, &w.pod); err != nil {
		return nil, err
	}
	unread := w.read(ctx, manifest, j.readClaim)
	verdicts, byKind := make([]*verdict, len(names)), map[int64]*verdict{-1: nil}
	for i, kind := range kinds {
		v, known := byKind[kind]
		if !known {
			v, err = new(verdict), unread
			if err == nil && len(w.models) > 0 {
				*v, err = w.on(j.cluster, names[i])
			}
			if err != nil {
				*v = w.after(err)
			}
			byKind[kind] = v
		}
		verdicts[i] = v
	}
	return answer(names, verdicts), nil
}

type badAnnotation struct{ error }

type workload struct {
	pod     pod
	check   *accelplan.Check   // nil when only its annotations say what it runs
	models  []*accelplan.Model // for each job; nil for one that is not known
	options accelplan.Options
	handles []io.Closer
}

func (w *workload) close() {
	for _, handle := range w.handles {
		handle.Close()
	}
}

func (w *workload) after(err error) verdict {
	var failure *accelplan.Error
	if errors.As(err, new(badAnnotation)) || (errors.As(err, &failure) && slices.Contains(podsFaults, failure.Reason)) {
		return refusal(err.Error)
	}
	log.Printf("%s/%s is let through: %v", w.pod.Metadata.Namespace, w.pod.Metadata.Name, err)
	return verdict{}
}

// read finds no model in a pod that starts no engine.
func (w *workload) read(ctx context.Context, manifest []byte, readClaim readClaim) error {
	devices, err := w.pod.devices(ctx, readClaim)
	if err != nil || devices == 0 {
		return err
	}
	for _, label := range groupLabels {
		if _, ok := w.pod.Metadata.Labels[label]; ok {
			return fmt.Errorf("it has the label %s, and is only a part of its engine", label)
		}
	}
	w.options = accelplan.Options{Devices: strconv.Itoa(devices), Flags: map[string]string{}}
	for key, value := range w.pod.Metadata.Annotations {
		if name, ours := strings.CutPrefix(key, prefix); ours && name != "model" && name != "claim" {
			if !slices.Contains(podOptions, name) {
				return badAnnotation{fmt.Errorf("the annotation %s is not one of %s", key, strings.Join(podOptions, ", "))}
			}
			w.options.Flags[name] = value
		}
	}
	// By name only: unlike ModelFromSpec, this never opens a file.
	var given *accelplan.Model
	if name, ok := w.pod.Metadata.Annotations[prefix+"model"]; ok {
		if given, err = accelplan.ModelFromName(name); err != nil {
			return badAnnotation{err}
		}
		w.handles = append(w.handles, given)
	}
	w.check, err = accelplan.CheckFromBuffer(nil, manifest, "pod.json", accelplan.Options{})
	if failure := (*accelplan.Error)(nil); errors.As(err, &failure) && failure.Reason == "no_job" {
		if given != nil {
			w.models = append(w.models, given)
		}
		return nil
	} else if err != nil {
		return err
	}
	w.handles = append(w.handles, w.check)
	for job := range w.check.JobCount() {
		model := given
		if name, ok, _ := w.check.Model(job); ok && model == nil {
			model, _ = accelplan.ModelFromName(name)
			w.handles = append(w.handles, model)
		}
		w.models = append(w.models, model)
	}
	return nil
}

func (w *workload) on(cluster *accelplan.Cluster, node string) (verdict, error) {
	topology, err := cluster.MachineTopology(node, false)
	if err != nil {
		return verdict{}, err
	}
	defer topology.Close()
	if w.check == nil {
		plan, err := accelplan.NewPlan(w.models[0], topology, w.options)
		if err != nil {
			return verdict{}, err
		}
		w.handles = append(w.handles, plan)
		return verdictOf(plan, func() string { return explainPlan(plan) })
	}

	builder, err := accelplan.NewCheckBuilder()
	if err != nil {
		return verdict{}, err
	}
	defer builder.Close()
	err = builder.AddCheck(w.check)
	for job, model := range w.models {
		err = errors.Join(err, builder.PlanJob(int64(job), model, topology, w.options))
	}
	check, unbuilt := builder.Build()
	if err = errors.Join(err, unbuilt); err != nil {
		return verdict{}, err
	}
	w.handles = append(w.handles, check)
	explain := func() string { return explainCheck(check) }
	var v verdict
	for job := range check.JobCount() {
		// A job with more ranks than devices is refused even when its model is not known.
		plan, err := check.Plan(job)
		if err != nil {
			return refusal(explain), nil
		}
		w.handles = append(w.handles, plan)
		if v, err = verdictOf(plan, explain); err != nil || v.explain != nil {
			return v, err
		}
	}
	return v, nil
}

// A tight plan may be wrong either way, so it passes, with no score.
func verdictOf(plan *accelplan.Plan, explain func() string) (verdict, error) {
	if plan.Tight() {
		return verdict{}, nil
	}
	if !plan.Fits() {
		return refusal(explain), nil
	}
	bytes, err := plan.MemoryBytes(accelplan.MemoryKindTotal, accelplan.None)
	return verdict{roomyBytes: bytes}, err
}

func explainPlan(plan *accelplan.Plan) string {
	result, err := plan.Describe()
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%s does not fit: %s", result.Model.Name, result.Reasons[0].Message)
}

func explainCheck(check *accelplan.Check) string {
	result, err := check.Describe()
	if err != nil {
		return err.Error()
	}
	var sentences []string
	for _, job := range result.Jobs {
		for _, finding := range job.Findings {
			if finding.Severity == "error" {
				sentences = append(sentences, finding.Message)
			}
		}
		if job.Fixed != nil {
			remedy := job.Plan.Remedies[*job.FixedBy]
			if len(remedy.Hardware) > 0 {
				remedy.Message += ", and have the pod ask for them"
			}
			sentences = append(sentences, remedy.Message+": "+*job.Fixed)
		}
	}
	return strings.Join(sentences, ". ")
}
