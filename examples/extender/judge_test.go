package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"accelplan"
)

var products = []string{"NVIDIA-H100-80GB-HBM3", "NVIDIA-L4", "NVIDIA-A100-SXM4-80GB", "NVIDIA-L40S"}

func node(product string, gpus int) map[string]any {
	return map[string]any{
		"metadata": map[string]any{"name": "any", "labels": map[string]any{"nvidia.com/gpu.product": product}},
		"spec":     map[string]any{"taints": []any{map[string]any{"key": "team", "effect": "NoSchedule"}}},
		"status":   map[string]any{"capacity": map[string]any{"nvidia.com/gpu": fmt.Sprint(gpus)}},
	}
}

func judgeOf(t testing.TB, names []string) judge {
	cluster := must(accelplan.ClusterFromCatalog(nil))
	t.Cleanup(func() { cluster.Close() })
	for i, name := range names {
		if err := updateNode(cluster, name, node(products[i%len(products)], 8), nil); err != nil {
			t.Fatal(err)
		}
	}
	return judge{cluster: cluster}
}

func engine(gpus int, command, metadata string) []byte {
	return fmt.Appendf(nil, `{"metadata": {"name": "engine", %s}, "spec": {"containers": [{"image": "engine",
		"command": %s, "resources": {"limits": {"nvidia.com/gpu": "%d"}}}]}}`,
		metadata, must(json.Marshal(strings.Fields(command))), gpus)
}

const (
	large = "vllm serve meta-llama/Llama-3.1-70B-Instruct"
	small = "vllm serve meta-llama/Llama-3.1-8B-Instruct"
)

func TestFilter(t *testing.T) {
	config := filepath.Join(t.TempDir(), "config.json")
	if err := os.WriteFile(config, []byte(`{"model_type": "gpt2"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	names := []string{"h100", "l4"}
	j := judgeOf(t, names)
	for _, test := range []struct {
		why                              string
		gpus                             int
		command, annotations, kept, says string
	}{
		{"no engine", 1, "sleep 9", "", "h100 l4", ""},
		{"four GPUs, and a command that uses one", 4, large, "", "", "--tensor-parallel-size 4"},
		{"the same, mended", 4, large + " -tp 4", "", "h100", ""},
		{"the model's own context", 1, small, "", "h100", ""},
		{"a shorter one", 1, small + " --max-model-len 8192", "", "h100 l4", ""},
		{"more ranks than GPUs", 1, "vllm serve /models/any -tp 2", "", "", "needs 2"},
		{"a model that is not known", 1, "vllm serve /models/any", "", "h100 l4", ""},
		{"an annotation names it", 1, "vllm serve /models/any", `"accelplan/model": "llama-3.1-8b"`, "h100", ""},
		{"an annotation overrides a flag", 1, small, `"accelplan/context": "4k"`, "h100 l4", ""},
		{"the command counts beside one", 4, large, `"accelplan/model": "llama-3.1-70b", "accelplan/context": "8k"`, "", "does not fit"},
		{"annotations alone", 4, "serve", `"accelplan/model": "llama-3.1-70b", "accelplan/context": "8k"`, "h100", ""},
		{"a flag that the engine refuses", 1, small + " -tp many", "", "", "many"},
		{"invented hardware", 4, large, `"accelplan/device-memory": "1TiB"`, "", "accelplan/device-memory is not"},
		{"a bad value", 1, small, `"accelplan/context": "long"`, "", "long"},
		{"a path is only a name", 1, "serve", fmt.Sprintf(`"accelplan/model": %q`, config), "", "unknown model"},
	} {
		pod := engine(test.gpus, test.command, `"annotations": {`+test.annotations+"}")
		result := must(j.decide(context.Background(), pod, names, filter)).(filterResult)
		if strings.Join(result.NodeNames, " ") != test.kept || !strings.Contains(result.FailedAndUnresolvableNodes["h100"], test.says) {
			t.Errorf("%s: %v", test.why, result)
		}
	}
}

func TestOnePodOfAGroupPassesAndAnUnseenNodeWaits(t *testing.T) {
	pod := engine(8, large+" -tp 8 -pp 2", `"labels": {"leaderworkerset.sigs.k8s.io/name": "chat"}`)
	result := must(judgeOf(t, []string{"a"}).decide(context.Background(), pod, []string{"a", "b"}, filter)).(filterResult)
	if fmt.Sprint(result.NodeNames) != "[a]" || result.FailedNodes["b"] == "" {
		t.Error(result)
	}
}

func TestTheSmallestCardThatHoldsTheModelScoresBest(t *testing.T) {
	names := []string{"h100", "l4"}
	for command, expected := range map[string]string{
		small + " --max-model-len 4096": "[{h100 2} {l4 10}]", small: "[{h100 10} {l4 0}]", "sleep 9": "[{h100 0} {l4 0}]",
	} {
		scores := must(judgeOf(t, names).decide(context.Background(), engine(1, command, `"labels": {}`), names, prioritize))
		if fmt.Sprint(scores) != expected {
			t.Errorf("%s: %v, not %s", command, scores, expected)
		}
	}
}

func TestABadRequestIsRefused(t *testing.T) {
	for _, body := range []string{"", "[", `{"Nodes": {}}`} {
		response := httptest.NewRecorder()
		judgeOf(t, nil).routes().ServeHTTP(response, httptest.NewRequest("POST", "/filter", strings.NewReader(body)))
		if response.Code != http.StatusBadRequest {
			t.Errorf("%q gave %d", body, response.Code)
		}
	}
}

func BenchmarkNodes(b *testing.B) {
	for _, count := range []int{500, 5000} {
		names := make([]string, count)
		for i := range names {
			names[i] = fmt.Sprintf("ip-10-0-%d-%d.ec2.internal", i/250, i%250)
		}
		j, pod := judgeOf(b, names), engine(4, large+" -tp 4", `"labels": {}`)
		b.Run(fmt.Sprint("filter-", count), func(b *testing.B) {
			for b.Loop() {
				must(j.decide(context.Background(), pod, names, filter))
			}
		})
		// Its hardware changes each time, which is the dearest kind of update.
		b.Run(fmt.Sprint("update-", count), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				if err := updateNode(j.cluster, names[0], node(products[0], 4<<(i%2)), nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
