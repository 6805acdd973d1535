package accelplan_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"accelplan"
)

func together(count int, body func(index int)) {
	var group sync.WaitGroup
	start := make(chan struct{})
	for index := range count {
		group.Add(1)
		go func() {
			defer group.Done()
			<-start
			body(index)
		}()
	}
	close(start)
	group.Wait()
}

func TestClosedAndNilValuesAreErrorsOrHarmless(t *testing.T) {
	closed := must(accelplan.PlanFromNames("gpt2", "1xH100_SXM", accelplan.Options{}))
	copied := *closed
	check(closed.Close())
	for _, plan := range []*accelplan.Plan{closed, &copied, {}, nil} {
		check(plan.Close())
		_, err := plan.Describe()
		if _, hasReason := plan.Reason(); !errors.Is(err, accelplan.ErrClosed) || plan.Fits() || plan.TP() != -1 || hasReason {
			t.Errorf("a closed plan answered, or its error is %v", err)
		}
	}
}

func TestAClosedCatalogIsNotTheBuiltInOne(t *testing.T) {
	catalog := must(accelplan.NewCatalog())
	check(catalog.Close())
	if _, err := accelplan.TopologyFromName(catalog, "p5.48xlarge"); !errors.Is(err, accelplan.ErrClosed) {
		t.Errorf("the error is %v", err)
	}
}

func TestAValueOutlivesWhatItWasMadeFrom(t *testing.T) {
	model, catalog := must(accelplan.ModelFromName("llama-3.1-8b")), must(accelplan.NewCatalog())
	choices := must(accelplan.NewRecommendation(model, catalog, accelplan.Options{Among: "p5.48xlarge"}))
	plan, instance := must(choices.Plan(0)), must(choices.Instance(0))
	check(errors.Join(model.Close(), catalog.Close(), choices.Close()))
	runtime.GC()
	if name := must(plan.Describe()).Model.Name; name != "llama-3.1-8b" || instance != "p5.48xlarge" {
		t.Errorf("the plan is of %q on %q", name, instance)
	}
}

func TestCloseDuringOtherCalls(t *testing.T) {
	for range 300 {
		mesh := must(accelplan.NewMesh("网格🕸", []int64{8, 64}, nil, nil))
		var started sync.WaitGroup
		started.Add(4)
		together(6, func(index int) {
			if index >= 4 {
				started.Wait()
				check(mesh.Close())
				return
			}
			started.Done()
			for range 20 {
				text, err := mesh.JSON()
				if !errors.Is(err, accelplan.ErrClosed) && !strings.Contains(text, "网格🕸") {
					t.Errorf("the call gave %q and %v", text, err)
				}
				mesh.Equal(mesh)
			}
		})
	}
}

func TestEachOf64GoroutinesReadsItsOwnError(t *testing.T) {
	together(64, func(index int) {
		for round := range 200 {
			name := fmt.Sprintf("错误💥%d.%d!", index, round)
			_, err := accelplan.DataTypeFromName(name)
			runtime.Gosched()
			if !errors.Is(err, accelplan.ErrNotFound) || !strings.Contains(err.Error(), name) {
				t.Errorf("%s got %v", name, err)
			}
		}
	})
}

func TestGoroutinesShareABuilder(t *testing.T) {
	builder := must(accelplan.NewTopologyBuilder(nil))
	together(16, func(index int) {
		for round := range 20 {
			must(builder.AddMachine(fmt.Sprintf("n%d-%d", index, round), "g6e.xlarge", nil))
		}
	})
	if count := must(builder.Build()).MachineCount(); count != 16*20 {
		t.Errorf("there are %d machines", count)
	}
}

func TestGoroutinesShareACluster(t *testing.T) {
	cluster := must(accelplan.NewCluster(hardware("4xp5.48xlarge")))
	claimed := make([]bool, 64)
	together(len(claimed), func(index int) {
		claimed[index] = must(cluster.Claim(fmt.Sprint(index), 1, accelplan.ClaimOptions{}))
	})
	if winners := strings.Count(fmt.Sprint(claimed), "true"); winners != 32 {
		t.Errorf("%d claims won the 32 devices", winners)
	}
}
