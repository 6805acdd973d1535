// A kube-scheduler extender. It keeps a pod off the nodes where its own command would not start.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"net"
	"net/http"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
)

// The parts of k8s.io/kube-scheduler/extender/v1 that are used here. The pod stays JSON, which accelplan reads.
type (
	request struct {
		Pod       json.RawMessage
		NodeNames *[]string
	}
	filterResult struct {
		NodeNames                               []string
		FailedNodes, FailedAndUnresolvableNodes map[string]string
	}
	hostPriority struct {
		Host  string
		Score int64
	}
)

const maxScore = 10

// A refusal is "unresolvable" because evicting other pods would not make a card any larger.
func filter(names []string, verdicts []*verdict) any {
	result := filterResult{make([]string, 0, len(names)), map[string]string{}, map[string]string{}}
	for i, v := range verdicts {
		if v == nil {
			result.FailedNodes[names[i]] = "accelplan: this node has not been seen yet"
		} else if v.explain == nil {
			result.NodeNames = append(result.NodeNames, names[i])
		}
	}
	// Mending a command costs far more than judging it, and the scheduler shows reasons only when no node is left.
	if len(result.NodeNames) == 0 {
		for i, v := range verdicts {
			if v != nil {
				result.FailedAndUnresolvableNodes[names[i]] = v.explain()
			}
		}
	}
	return result
}

// prioritize favours the smallest cards that hold the model with room, which leaves large cards for large models.
func prioritize(names []string, verdicts []*verdict) any {
	var smallest int64
	for _, v := range verdicts {
		if v != nil && v.roomyBytes > 0 && (smallest == 0 || v.roomyBytes < smallest) {
			smallest = v.roomyBytes
		}
	}
	scores := make([]hostPriority, len(names))
	for i, v := range verdicts {
		scores[i].Host = names[i]
		if v != nil && v.roomyBytes > 0 {
			scores[i].Score = max(1, maxScore*smallest/v.roomyBytes)
		}
	}
	return scores
}

func (j judge) serve(answer func([]string, []*verdict) any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in request
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 16<<20)).Decode(&in); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if in.NodeNames == nil {
			http.Error(w, "the request has no NodeNames: set nodeCacheCapable to true", http.StatusBadRequest)
			return
		}
		result, err := j.decide(r.Context(), in.Pod, *in.NodeNames, answer)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(result); err != nil {
			log.Print(err)
		}
	}
}

func (j judge) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /filter", j.serve(filter))
	mux.Handle("POST /prioritize", j.serve(prioritize))
	return mux
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	address := flag.String("listen", "127.0.0.1:8888", "the address to listen on")
	kubeconfig := flag.String("kubeconfig", "", "how to reach the API server; in a pod, leave it out")
	flag.Parse()
	config := must(clientcmd.BuildConfigFromFlags("", *kubeconfig))
	config.QPS, config.Burst = 50, 100
	client := must(dynamic.NewForConfig(config))
	cluster := must(watchNodes(context.Background(), client))
	listener := must(net.Listen("tcp", *address))
	log.Printf("listening on http://%s", listener.Addr())
	server := http.Server{Handler: judge{cluster, claimReader(client)}.routes(), ReadTimeout: time.Minute}
	log.Fatal(server.Serve(listener))
}
