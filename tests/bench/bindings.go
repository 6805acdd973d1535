// With no argument, the calls of bindings.cpp. With a topology's file, placing 2 to 4 of its 8 devices.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"

	"accelplan"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// As in timing.hpp: the fastest of 15 batches. They are longer, so that each includes the collector's work.
func secondsPerCall(threads int, body func(i int64)) float64 {
	batch := func(calls int64) float64 {
		var group sync.WaitGroup
		start := time.Now()
		for range threads {
			group.Add(1)
			go func() {
				defer group.Done()
				for i := range calls {
					body(i)
				}
			}()
		}
		group.Wait()
		return time.Since(start).Seconds()
	}
	calls := int64(1)
	for batch(calls) < 0.1 {
		calls *= 2
	}
	best := batch(calls)
	for range 14 {
		best = min(best, batch(calls))
	}
	return best / float64(calls) / float64(threads)
}

func calls() map[string]float64 {
	model := must(accelplan.ModelFromName("llama-3.1-70b"))
	topology := must(accelplan.TopologyFromName(nil, "p5.48xlarge"))
	size := func(i int64) {
		if _, ok, _ := accelplan.TensorBytes(accelplan.DataTypeFP32, []int64{1 + i%64, 3, 224, 224}); !ok {
			panic("no size")
		}
	}
	selection := func(int64) {
		chosen := must(accelplan.SelectionFromText("0,2,5", 8, accelplan.None, false))
		must(chosen.IDs())
		chosen.Close()
	}
	plan := func(i int64) {
		made := must(accelplan.NewPlan(model, topology, accelplan.Options{Context: 1024 * (1 + i%64)}))
		must(made.MemoryBytes(accelplan.MemoryKindUsed, accelplan.None))
		if !made.Fits() || made.TP()*made.PP()*made.DP() < 2 {
			panic("no plan")
		}
		made.Close()
	}
	return map[string]float64{"size": secondsPerCall(1, size), "selection": secondsPerCall(1, selection),
		"plan": secondsPerCall(1, plan), "two threads": secondsPerCall(2, plan)}
}

func placing(path string) map[string]float64 {
	topology := must(accelplan.TopologyFromPath(nil, path))
	free, results := must(topology.AvailableDevices()), map[string]float64{}
	for _, count := range []int64{2, 3, 4} {
		results[fmt.Sprint(count)] = secondsPerCall(1, func(int64) {
			if len(must(topology.Place(count, free, accelplan.PlaceOptions{})).IDs) != int(count) {
				panic("not placed")
			}
		})
	}
	return results
}

func main() {
	suite := calls
	if len(os.Args) > 1 {
		suite = func() map[string]float64 { return placing(os.Args[1]) }
	}
	fmt.Println(string(must(json.Marshal(suite()))))
}
