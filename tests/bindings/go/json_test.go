package accelplan_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"accelplan"
)

func parsed[T any](text []byte) (value T) {
	check(json.Unmarshal(text, &value))
	return value
}

func TestAPlanAndItsRecordMarshalAsTheLibrarysJSON(t *testing.T) {
	plan := must(accelplan.PlanFromNames("llama-3.1-70b", "p5.48xlarge", accelplan.Options{}))
	record, own := must(plan.Describe()), []byte(must(plan.JSON()))
	if !reflect.DeepEqual(parsed[any](must(json.Marshal(plan))), parsed[any](own)) {
		t.Error("the plan marshals as something else")
	}
	written := must(json.Marshal(record))
	if !reflect.DeepEqual(parsed[*accelplan.PlanResult](written), record) {
		t.Error("the record does not come back")
	}
	launched := func(saved []byte) string {
		return must(accelplan.LaunchFromBuffer(saved, "", "shell", nil, accelplan.LaunchOptions{})).Text()
	}
	if launched(written) != launched(own) {
		t.Error("the record is no saved plan")
	}
}

func TestOptionsHaveTheirFlagsNames(t *testing.T) {
	const text = `{"tp":2,"kv-dtype":"fp8","eager":false,"zero":0,"flags":{"context":"32k"}}`
	options := accelplan.Options{
		TP: 2, KVDtype: accelplan.KVDtypeFP8, Eager: accelplan.Off, Zero: accelplan.Int(0),
		Flags: map[string]string{"context": "32k"},
	}
	if written := must(json.Marshal(options)); !reflect.DeepEqual(parsed[any](written), parsed[any]([]byte(text))) {
		t.Errorf("they are written as %s", written)
	}
	if read := parsed[accelplan.Options]([]byte(text)); !reflect.DeepEqual(read, options) {
		t.Errorf("they are read as %+v", read)
	}
	for _, wrong := range []string{`{"eager":"yes"}`, `{"context":"32k"}`} {
		if json.Unmarshal([]byte(wrong), &options) == nil {
			t.Errorf("%s is taken", wrong)
		}
	}
}

func TestAnswersAndErrorsHaveTheNamesOfC(t *testing.T) {
	placed := must(hardware("p5.48xlarge").Place(1, []int64{6}, accelplan.PlaceOptions{}))
	_, err := accelplan.ModelFromName("llama-99")
	const expected = `{"ids":[6],"limiting_position":null,"bottleneck_bytes_per_s":null,"optimal":true}`
	if written := string(must(json.Marshal(placed))); written != expected {
		t.Error(written)
	}
	written := must(json.Marshal(err))
	if parsed[map[string]any](written)["status"] != "not_found" || !reflect.DeepEqual(parsed[*accelplan.Error](written), err) {
		t.Errorf("%s", written)
	}
}
