package accelplan

import (
	"errors"
	"fmt"
	"log"
)

func Example() {
	plan, err := PlanFromNames("llama-3.1-70b", "p5.48xlarge", Options{Context: 32 * 1024, TP: 4})
	if err != nil {
		log.Fatal(err)
	}
	defer plan.Close()
	fmt.Println(plan.Fits(), plan.TP())
	// Output: true 4
}

func ExamplePlan_Describe() {
	plan, err := PlanFromNames("llama-3.1-70b", "1xRTX_4090", Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer plan.Close()
	result, err := plan.Describe()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Fits, result.Reasons[0].Code)
	// Output: false weights
}

func ExampleTopology_Place() {
	dgx1, err := TopologyFromName(nil, "p3.16xlarge")
	if err != nil {
		log.Fatal(err)
	}
	defer dgx1.Close()
	free, required := []int64{0, 1, 3}, []int64{0}
	placed, err := dgx1.Place(2, free, PlaceOptions{RequiredIDs: required})
	fmt.Println(placed.IDs, err)
	// Output: [0 3] <nil>
}

func ExampleTensorBytes() {
	fmt.Println(TensorBytes(DataTypeFP32, []int64{3, 224, 224}))
	// Output: 602112 true <nil>
}

func ExampleError() {
	_, err := ModelFromName("llama-99")
	var failure *Error
	if errors.As(err, &failure) {
		fmt.Println(errors.Is(err, ErrNotFound), failure.Reason)
	}
	// Output: true unknown_model
}
