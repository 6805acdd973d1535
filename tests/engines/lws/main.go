// Decodes a LeaderWorkerSet from standard input into that project's own types, strictly, and prints it as JSON.
package main

import (
	"encoding/json"
	"io"
	"log"
	"os"

	strict "sigs.k8s.io/json"
	lws "sigs.k8s.io/lws/api/leaderworkerset/v1"
	"sigs.k8s.io/yaml"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	text, err := io.ReadAll(os.Stdin)
	check(err)
	// In two steps, as the API server does. Decoding YAML straight into the types would turn 1 into "1".
	text, err = yaml.YAMLToJSONStrict(text)
	check(err)
	var set lws.LeaderWorkerSet
	faults, err := strict.UnmarshalStrict(text, &set)
	check(err)
	for _, fault := range faults {
		check(fault)
	}
	if set.GroupVersionKind() != lws.GroupVersion.WithKind("LeaderWorkerSet") {
		log.Fatalf("this is a %s", set.GroupVersionKind())
	}
	check(json.NewEncoder(os.Stdout).Encode(set))
}
