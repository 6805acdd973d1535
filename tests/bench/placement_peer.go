//go:build ignore

// Runs go-gpuallocator's best-effort policy on a matrix of NVLink counts, read as JSON from standard input.
// With a size as its argument it prints the seconds per call; with none, its choice for every free set and size.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/NVIDIA/go-gpuallocator/gpuallocator"
)

// The link types are an internal package's constants: 1 crosses sockets, and 6 + n is n NVLinks.
func link(to *gpuallocator.Device, nvlinks int) gpuallocator.P2PLink {
	result := gpuallocator.P2PLink{GPU: to, Type: 1}
	if nvlinks > 0 {
		result.Type = 6
	}
	for ; nvlinks > 0; nvlinks-- {
		result.Type++
	}
	return result
}

func machine(nvlinks [][]int) []*gpuallocator.Device {
	devices := make([]*gpuallocator.Device, len(nvlinks))
	for i := range devices {
		devices[i] = &gpuallocator.Device{Index: i, Links: map[int][]gpuallocator.P2PLink{}}
		devices[i].UUID = fmt.Sprint("GPU-", i)
	}
	for a, row := range nvlinks {
		for b, count := range row {
			if a != b {
				devices[a].Links[b] = []gpuallocator.P2PLink{link(devices[b], count)}
			}
		}
	}
	return devices
}

// The fastest of the batches that fit in half a second, or one call if it takes longer.
func secondsPerCall(call func()) float64 {
	best := time.Hour.Seconds()
	for begun := time.Now(); time.Since(begun) < time.Second/2; {
		start, calls := time.Now(), 0.0
		for ; calls == 0 || time.Since(start) < 10*time.Millisecond; calls++ {
			call()
		}
		best = min(best, time.Since(start).Seconds()/calls)
	}
	return best
}

func everyChoice(policy gpuallocator.Policy, devices []*gpuallocator.Device) map[string][]int {
	choices := map[string][]int{}
	for mask := 0; mask < 1<<len(devices); mask++ {
		var free []*gpuallocator.Device
		for i, device := range devices {
			if mask>>i&1 == 1 {
				free = append(free, device)
			}
		}
		for size := 2; size <= len(free); size++ {
			key := fmt.Sprint(mask, size)
			for _, device := range policy.Allocate(free, nil, size) {
				choices[key] = append(choices[key], device.Index)
			}
		}
	}
	return choices
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	var nvlinks [][]int
	must(json.NewDecoder(os.Stdin).Decode(&nvlinks))
	devices, policy := machine(nvlinks), gpuallocator.NewBestEffortPolicy()
	if len(os.Args) < 2 {
		must(json.NewEncoder(os.Stdout).Encode(everyChoice(policy, devices)))
		return
	}
	size, err := strconv.Atoi(os.Args[1])
	must(err)
	fmt.Println(secondsPerCall(func() { policy.Allocate(devices, nil, size) }))
}
