//go:build !race

package accelplan_test

import (
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"accelplan"
)

func residentBytes() int {
	var size, resident int
	must(fmt.Sscan(string(must(os.ReadFile("/proc/self/statm"))), &size, &resident))
	return resident * os.Getpagesize()
}

// The first tenth of the rounds lets the allocators settle. A leak of 32 bytes a plan would pass the limit.
func expectFlatMemory(t *testing.T, rounds int, round func()) {
	var settled int
	for done := range rounds {
		if done == rounds/10 {
			settled = residentBytes()
		}
		round()
	}
	if grown := residentBytes() - settled; grown > 16*accelplan.MiB {
		t.Errorf("resident memory grew by %d bytes", grown)
	}
}

func TestAMillionPlansLeaveMemoryFlat(t *testing.T) {
	model, topology := must(accelplan.ModelFromName("gpt2")), hardware("1xH100_SXM")
	expectFlatMemory(t, 100, func() {
		together(2, func(int) {
			for i := range int64(5000) {
				plan := must(accelplan.NewPlan(model, topology, accelplan.Options{Context: 1 + i%1024}))
				must(plan.Devices())
				check(plan.Close())
			}
		})
	})
}

func TestTheCollectorFreesWhatIsNotClosed(t *testing.T) {
	ids := make([]int64, 1<<15)
	for i := range ids {
		ids[i] = int64(i ^ 1)
	}
	expectFlatMemory(t, 200, func() {
		must(accelplan.NewMesh("", []int64{int64(len(ids))}, ids, nil))
		runtime.GC()
		time.Sleep(time.Millisecond)
	})
}

func TestErrorsAndResultsAreFreed(t *testing.T) {
	mesh := must(accelplan.NewMesh(fmt.Sprintf("%4096d", 0), []int64{2}, nil, nil))
	expectFlatMemory(t, 300_000, func() {
		if _, err := mesh.GroupSize("x"); err == nil {
			t.Fatal("x is no axis")
		}
	})
	expectFlatMemory(t, 10_000, func() { must(mesh.JSON()) })
}
