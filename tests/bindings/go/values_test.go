package accelplan_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"accelplan"
)

func TestErrorsMatchTheirStatusAndReason(t *testing.T) {
	path := filepath.Join(t.TempDir(), "没有🕳.json")
	_, err := accelplan.TopologyFromPath(nil, path)
	err = fmt.Errorf("wrapped: %w", err)
	for target, expected := range map[error]bool{
		accelplan.ErrIO: true, fs.ErrNotExist: true, accelplan.ErrNotFound: false, accelplan.ErrClosed: false,
		&accelplan.Error{Status: accelplan.StatusIO, Reason: "no_such_file"}: true,
		&accelplan.Error{Status: accelplan.StatusIO, Reason: "other"}:        false,
	} {
		if errors.Is(err, target) != expected {
			t.Errorf("errors.Is(%v, %#v) is not %v", err, target, expected)
		}
	}
	var failure *accelplan.Error
	if !errors.As(err, &failure) || failure.File != path {
		t.Errorf("%#v does not name %s", failure, path)
	}
}

func TestADuplicateClaimMatchesItsVariable(t *testing.T) {
	cluster := must(accelplan.NewCluster(hardware("p5.48xlarge")))
	must(cluster.Claim("a", 1, accelplan.ClaimOptions{}))
	_, twice := cluster.Claim("a", 1, accelplan.ClaimOptions{})
	_, unnamed := cluster.Claim("", 1, accelplan.ClaimOptions{})
	if !errors.Is(fmt.Errorf("binding: %w", twice), accelplan.ErrDuplicateClaim) {
		t.Errorf("the error is %v", twice)
	}
	if errors.Is(unnamed, accelplan.ErrDuplicateClaim) || !errors.Is(unnamed, accelplan.ErrInvalidArgument) {
		t.Errorf("the error is %v", unnamed)
	}
}

func TestADraftMayBeLoadedAlready(t *testing.T) {
	draft := must(accelplan.ModelFromName("llama-3.2-1b"))
	plan := func(options accelplan.Options) (*accelplan.Plan, error) {
		options.Context = 4096
		return accelplan.PlanFromNames("llama-3.1-8b", "H100_SXM", options)
	}
	named, loaded := must(plan(accelplan.Options{Draft: "llama-3.2-1b"})), must(plan(accelplan.Options{DraftModel: draft}))
	if must(named.JSON()) != must(loaded.JSON()) {
		t.Error("the plans differ")
	}
	draft.Close()
	if _, err := plan(accelplan.Options{DraftModel: draft}); !errors.Is(err, accelplan.ErrClosed) {
		t.Errorf("the error is %v", err)
	}
}

func TestTextIsNeverCutAtANul(t *testing.T) {
	_, name := accelplan.ModelFromName("gpt2\x00x")
	_, optional := accelplan.NewMesh("a\x00b", []int64{2}, nil, nil)
	_, item := accelplan.NewMesh("", []int64{2, 2}, nil, []string{"a\x00b"})
	_, option := accelplan.PlanFromNames("gpt2", "1xH100_SXM", accelplan.Options{Engine: "vllm\x00x"})
	for _, err := range []error{name, optional, item, option} {
		if !errors.Is(err, &accelplan.Error{Status: accelplan.StatusInvalidArgument, Reason: "encoding"}) {
			t.Errorf("the error is %v", err)
		}
	}
	if kind := accelplan.DataTypeFromProtocolName("FP32\x00x"); kind != accelplan.DataTypeInvalid {
		t.Errorf("the type is %v", kind)
	}
}

func TestASliceMayBePartOfAStructWithPointers(t *testing.T) {
	job := &struct {
		name *string
		dims [2]int64
	}{new(string), [2]int64{3, 5}}
	t.Log(job) // Puts it on the heap.
	if size := mustOrNil(accelplan.TensorBytes(accelplan.DataTypeFP16, job.dims[:])); size != int64(30) {
		t.Errorf("the size is %v", size)
	}
}

func TestTypedOptionsReachThePlan(t *testing.T) {
	plan := must(accelplan.PlanFromNames("llama-3.1-8b", "p5.48xlarge", accelplan.Options{
		TP: 2, Context: 4096, Reserve: 2 * accelplan.GiB, Utilization: 0.85, Eager: accelplan.On,
		KVDtype: accelplan.KVDtypeFP8, Env: []string{"A=b", "CUDA_VISIBLE_DEVICES=6,7"},
	}))
	resolved := must(plan.Describe()).Options
	for name, expected := range map[string]string{
		"tp": "2", "context": "4096", "reserve": "2GiB", "utilization": "0.85", "eager": "true", "kv-dtype": "fp8",
	} {
		if resolved[name] != expected {
			t.Errorf("%s is %q, not %q", name, resolved[name], expected)
		}
	}
	if devices := must(plan.Devices()); !slices.Equal(devices, []int64{6, 7}) {
		t.Errorf("the devices are %v", devices)
	}
}

func TestEveryOptionIsAField(t *testing.T) {
	var table struct {
		Options []struct {
			Name   string
			Scopes []string
		}
	}
	check(json.Unmarshal(must(os.ReadFile("../../../data/options.json")), &table))
	for _, option := range table.Options {
		matches := func(field string) bool { return strings.EqualFold(field, strings.ReplaceAll(option.Name, "-", "")) }
		_, toPlan := reflect.TypeFor[accelplan.Options]().FieldByNameFunc(matches)
		_, toLaunch := reflect.TypeFor[accelplan.LaunchOptions]().FieldByNameFunc(matches)
		if toLaunch != slices.Contains(option.Scopes, "launch") || toPlan == slices.Equal(option.Scopes, []string{"launch"}) {
			t.Errorf("%s is not a field of its own sets alone", option.Name)
		}
	}
}

func TestARecordKeepsAllOfItsJSON(t *testing.T) {
	plan := must(accelplan.PlanFromNames("llama-3.1-70b", "p5.48xlarge", accelplan.Options{}))
	decoder := json.NewDecoder(strings.NewReader(must(plan.JSON())))
	decoder.DisallowUnknownFields()
	var strict accelplan.PlanResult
	check(decoder.Decode(&strict))
	if !reflect.DeepEqual(&strict, must(plan.Describe())) {
		t.Error("the record differs from the JSON")
	}
}

func TestStructsCanGainFields(t *testing.T) {
	for _, value := range []any{
		accelplan.Options{}, accelplan.ClaimOptions{}, accelplan.Placement{}, accelplan.Parallel{}, accelplan.Error{},
	} {
		if kind := reflect.TypeOf(value); kind.Comparable() || kind.Field(0).IsExported() {
			t.Errorf("%s allows == or a literal without keys", kind)
		}
	}
}

func TestHandlesPrintNoAddress(t *testing.T) {
	mesh, err := accelplan.NewMesh("grid", []int64{2, 4}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	const open = "Mesh(name=grid shape=[2 4])"
	if got := fmt.Sprintf("%v %+v %#v", mesh, *mesh, mesh); got != open+" "+open+" "+open {
		t.Error(got)
	}
	mesh.Close()
	if got := fmt.Sprint(mesh, (*accelplan.Plan)(nil)); got != "Mesh(closed) <nil>" {
		t.Error(got)
	}
}
