//go:build !cgo

package nocgo

import (
	"errors"
	"strings"
	"testing"

	"accelplan"
)

func TestACallSaysWhatItNeeds(t *testing.T) {
	_, plan := accelplan.PlanFromNames("gpt2", "T4", accelplan.Options{})
	_, check := accelplan.CheckFromNames([]string{"vllm", "serve", "gpt2"}, "T4", accelplan.Options{Engine: "vllm"})
	_, _, size := accelplan.TensorBytes(accelplan.DataTypeFP32, []int64{2})
	for _, err := range []error{plan, check, size} {
		if !errors.Is(err, accelplan.ErrNoCgo) || !errors.Is(err, accelplan.ErrUnavailable) ||
			!strings.Contains(err.Error(), "CGO_ENABLED=1") {
			t.Errorf("the error is %v", err)
		}
	}
	if accelplan.ABIVersion() != -1 || accelplan.Version() != "" {
		t.Error("it claims to have a library")
	}
}
