package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
)

var (
	deviceResources = []string{"nvidia.com/gpu", "amd.com/gpu", "aws.amazon.com/neuron"}
	deviceClasses   = []string{"gpu.nvidia.com", "gpu.amd.com"}
)

type podClaim struct{ Name, ResourceClaimName, ResourceClaimTemplateName string }

type pod struct {
	Metadata struct {
		Name, Namespace     string
		Labels, Annotations map[string]string
	}
	Spec struct {
		ResourceClaims []podClaim
		Containers     []struct {
			Resources struct {
				Limits map[string]string
				Claims []struct{ Name, Request string }
			}
		}
	}
}

// What a ResourceClaim asks for.
type deviceRequest struct {
	Name    string `json:"name"`
	Exactly *struct {
		DeviceClassName string `json:"deviceClassName"`
		AllocationMode  string `json:"allocationMode"`
		Count           int    `json:"count"`
	} `json:"exactly"`
}

type readClaim func(ctx context.Context, namespace string, claim podClaim) ([]deviceRequest, error)

func claimReader(client dynamic.Interface) readClaim {
	return func(ctx context.Context, namespace string, claim podClaim) ([]deviceRequest, error) {
		resource, name, path := "resourceclaims", claim.ResourceClaimName, []string{"spec", "devices"}
		if name == "" {
			resource, name, path = "resourceclaimtemplates", claim.ResourceClaimTemplateName, []string{"spec", "spec", "devices"}
		}
		object, err := client.Resource(dra.WithResource(resource)).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		var devices struct {
			Requests []deviceRequest `json:"requests"`
		}
		fields, _, _ := unstructured.NestedMap(object.Object, path...)
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &devices)
		return devices.Requests, err
	}
}

// devices is the most that one container asks for, since an engine sees only its own container's.
func (p pod) devices(ctx context.Context, read readClaim) (most int, err error) {
	for _, container := range p.Spec.Containers {
		own := 0
		for _, resource := range deviceResources {
			count, _ := strconv.Atoi(container.Resources.Limits[resource])
			own += count
		}
		for _, use := range container.Resources.Claims {
			index := slices.IndexFunc(p.Spec.ResourceClaims, func(claim podClaim) bool { return claim.Name == use.Name })
			if index < 0 {
				return 0, fmt.Errorf("the pod has no claim named %s", use.Name)
			}
			requests, err := read(ctx, p.Metadata.Namespace, p.Spec.ResourceClaims[index])
			if err != nil {
				return 0, err
			}
			for _, request := range requests {
				switch {
				case use.Request != "" && use.Request != request.Name:
				case request.Exactly == nil || request.Exactly.AllocationMode == "All":
					return 0, errors.New("its claim does not say how many devices it takes")
				case slices.Contains(deviceClasses, request.Exactly.DeviceClassName):
					own += max(1, request.Exactly.Count)
				}
			}
		}
		most = max(most, own)
	}
	return most, nil
}
