package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"accelplan"
)

var dra = schema.GroupVersion{Group: "resource.k8s.io", Version: "v1"}

// updateNode gives the cluster a node's hardware alone. The scheduler has already weighed taints, cordons and other pods.
func updateNode(cluster *accelplan.Cluster, name string, node map[string]any, slices []any) error {
	capacity, _, _ := unstructured.NestedFieldNoCopy(node, "status", "capacity")
	hardware := map[string]any{"kind": "Node", "metadata": node["metadata"], "status": map[string]any{"capacity": capacity}}
	listing, err := json.Marshal(map[string]any{"kind": "List", "items": append(slices, hardware)})
	if err != nil {
		return err
	}
	topology, err := accelplan.TopologyFromBuffer(nil, listing, name)
	if err != nil {
		log.Printf("pods are not judged on this node: %v", err)
		if topology, err = accelplan.TopologyFromName(nil, "cpu"); err != nil {
			return err
		}
	}
	defer topology.Close()
	return cluster.UpdateMachines(topology, name)
}

func informerOf(resource dynamic.ResourceInterface, indexers cache.Indexers) cache.SharedIndexInformer {
	return cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return resource.List(ctx, options)
		},
		WatchFuncWithContext: resource.Watch,
	}, &unstructured.Unstructured{}, 0, indexers)
}

// nodeOf names a Node, or the node of a ResourceSlice.
func nodeOf(object any) string {
	if gone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = gone.Obj
	}
	item := object.(*unstructured.Unstructured)
	if item.GetKind() == "Node" {
		return item.GetName()
	}
	name, _, _ := unstructured.NestedString(item.Object, "spec", "nodeName")
	return name
}

// watchNodes gives a cluster that follows the Nodes and their ResourceSlices.
func watchNodes(ctx context.Context, client dynamic.Interface) (*accelplan.Cluster, error) {
	cluster, err := accelplan.ClusterFromCatalog(nil)
	if err != nil {
		return nil, err
	}
	sliceResource := client.Resource(dra.WithResource("resourceslices"))
	nodes := informerOf(client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "nodes"}), nil)
	slices := informerOf(sliceResource, cache.Indexers{"node": func(o any) ([]string, error) { return []string{nodeOf(o)}, nil }})
	informers := []cache.SharedIndexInformer{nodes}
	if _, err := sliceResource.List(ctx, metav1.ListOptions{Limit: 1}); err == nil {
		informers = append(informers, slices)
	} else if !apierrors.IsNotFound(err) {
		return nil, err
	}

	// One at a time, so that an older reading of a node never lands after a newer one.
	var turn sync.Mutex
	refresh := func(object any) {
		turn.Lock()
		defer turn.Unlock()
		name := nodeOf(object)
		node, exists, err := nodes.GetStore().GetByKey(name)
		if exists {
			own, _ := slices.GetIndexer().ByIndex("node", name)
			err = updateNode(cluster, name, node.(*unstructured.Unstructured).Object, own)
		} else if err == nil {
			_, err = cluster.RemoveMachine(name)
		}
		if err != nil {
			log.Print(err)
		}
	}
	handler := cache.ResourceEventHandlerFuncs{
		AddFunc: refresh, UpdateFunc: func(_, object any) { refresh(object) }, DeleteFunc: refresh,
	}
	for _, informer := range informers {
		registration, err := informer.AddEventHandler(handler)
		if err != nil {
			return nil, err
		}
		go informer.RunWithContext(ctx)
		if !cache.WaitForCacheSync(ctx.Done(), registration.HasSynced) {
			return nil, errors.New("stopped before the nodes were read")
		}
	}
	return cluster, nil
}
