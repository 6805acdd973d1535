package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func node(name, product string) string {
	return fmt.Sprintf(`{"metadata": {"name": %q, "labels": {"nvidia.com/gpu.product": %q, "nvidia.com/gpu.count": "8"}},
		"status": {"capacity": {"nvidia.com/gpu": "8"}, "allocatable": {"nvidia.com/gpu": "8"}}}`, name, product)
}

var nodes = strings.Join([]string{
	node("h100", "NVIDIA-H100-80GB-HBM3"), node("l4", "NVIDIA-L4"), `{"metadata": {"name": "cpu"}, "status": {}}`,
}, ",")

func post(path, body string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	routes().ServeHTTP(response, httptest.NewRequest("POST", path, strings.NewReader(body)))
	return response
}

func ask[Result any](t *testing.T, path string, gpus int, annotations string) (result Result) {
	t.Helper()
	response := post(path, fmt.Sprintf(`{"Nodes": {"items": [%s]}, "Pod": {"metadata": {"annotations": {%s}},
		"spec": {"containers": [{"resources": {"limits": {"nvidia.com/gpu": "%d"}}}]}}}`, nodes, annotations, gpus))
	if err := json.Unmarshal(response.Body.Bytes(), &result); err != nil {
		t.Fatal(err, response.Body)
	}
	return result
}

func TestFilter(t *testing.T) {
	config := filepath.Join(t.TempDir(), "config.json")
	if err := os.WriteFile(config, []byte(`{"model_type": "gpt2"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	const large = `"accelplan/model": "llama-3.1-70b", "accelplan/context": "8k"`
	for _, test := range []struct {
		why, annotations string
		gpus             int
		refused, l4Says  string
	}{
		{"no model", `"team": "search"`, 1, "", ""},
		{"141 GB is between 4 x 24 and 4 x 80", large, 4, "cpu l4", "llama-3.1-70b does not fit (weights, "},
		{"only the pod's own devices count", large, 1, "cpu h100 l4", "does not fit"},
		{"a quarter of the bytes", large + `, "accelplan/quant": "awq"`, 4, "cpu", ""},
		{"no devices", large, 0, "cpu h100 l4", "no limit on any of nvidia.com/gpu"},
		{"invented hardware", large + `, "accelplan/device-memory": "1TiB"`, 4, "cpu h100 l4", "accelplan/device-memory is not"},
		{"a bad value", `"accelplan/model": "gpt2", "accelplan/context": "long"`, 1, "cpu h100 l4", "long"},
		{"a path is only a name", fmt.Sprintf(`"accelplan/model": %q`, config), 1, "cpu h100 l4", "unknown model"},
	} {
		result := ask[filterResult](t, "/filter", test.gpus, test.annotations)
		failed := result.FailedAndUnresolvableNodes
		refused := strings.Join(slices.Sorted(maps.Keys(failed)), " ")
		if refused != test.refused || !strings.Contains(failed["l4"], test.l4Says) || len(result.Nodes.Items)+len(failed) != 3 {
			t.Errorf("%s: kept %d, and refused %v", test.why, len(result.Nodes.Items), failed)
		}
	}
}

func TestTheSmallestCardThatHoldsTheModelScoresBest(t *testing.T) {
	for annotations, expected := range map[string]string{
		`"accelplan/model": "llama-3.1-8b", "accelplan/context": "4k"`:   "[{h100 2} {l4 10} {cpu 0}]",
		`"accelplan/model": "llama-3.1-8b", "accelplan/context": "128k"`: "[{h100 10} {l4 0} {cpu 0}]",
		``: "[{h100 0} {l4 0} {cpu 0}]",
	} {
		if scores := fmt.Sprint(ask[[]hostPriority](t, "/prioritize", 1, annotations)); scores != expected {
			t.Errorf("%s: %s, not %s", annotations, scores, expected)
		}
	}
}

func TestABadRequestIsRefused(t *testing.T) {
	for _, body := range []string{"", "[", `{"NodeNames": ["a"]}`} {
		if response := post("/filter", body); response.Code != http.StatusBadRequest {
			t.Errorf("%q gave %d", body, response.Code)
		}
	}
}
