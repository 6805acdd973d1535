// A kube-scheduler extender. It keeps a pod off the nodes that cannot hold the model in its annotations.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"net"
	"net/http"
	"time"
)

// The parts of k8s.io/kube-scheduler/extender/v1 that are used here. Nodes stay as JSON, which accelplan reads.
type (
	request struct {
		Pod   pod
		Nodes *nodeList
	}
	nodeList struct {
		Items []json.RawMessage `json:"items"`
	}
	filterResult struct {
		Nodes                      nodeList
		FailedAndUnresolvableNodes map[string]string
	}
	hostPriority struct {
		Host  string
		Score int64
	}
)

const maxScore = 10

// A refusal is "unresolvable" because evicting other pods would not make a card any larger.
func filter(verdicts []verdict) any {
	result := filterResult{nodeList{[]json.RawMessage{}}, map[string]string{}}
	for _, v := range verdicts {
		if v.refusal == nil {
			result.Nodes.Items = append(result.Nodes.Items, v.node)
		} else {
			result.FailedAndUnresolvableNodes[v.name] = "accelplan: " + v.refusal.Error()
		}
	}
	return result
}

// prioritize favours the smallest cards that hold the model with room, which leaves large cards for large models.
func prioritize(verdicts []verdict) any {
	var smallest int64
	for _, v := range verdicts {
		if v.hasRoom && (smallest == 0 || v.deviceBytes < smallest) {
			smallest = v.deviceBytes
		}
	}
	scores := make([]hostPriority, len(verdicts))
	for i, v := range verdicts {
		scores[i].Host = v.name
		if v.hasRoom {
			scores[i].Score = max(1, maxScore*smallest/v.deviceBytes)
		}
	}
	return scores
}

func serve(answer func([]verdict) any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in request
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 256<<20)).Decode(&in); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else if in.Nodes == nil {
			http.Error(w, "the request has no Nodes: set nodeCacheCapable to false", http.StatusBadRequest)
		} else {
			w.Header().Set("Content-Type", "application/json")
			if err := json.NewEncoder(w).Encode(answer(judge(in.Pod, in.Nodes.Items))); err != nil {
				log.Print(err)
			}
		}
	}
}

func routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /filter", serve(filter))
	mux.Handle("POST /prioritize", serve(prioritize))
	return mux
}

func main() {
	address := flag.String("listen", "127.0.0.1:8888", "the address to listen on")
	flag.Parse()
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("listening on http://%s", listener.Addr())
	server := http.Server{Handler: routes(), ReadTimeout: time.Minute}
	log.Fatal(server.Serve(listener))
}
