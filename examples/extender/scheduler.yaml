apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
extenders:
  - urlPrefix: http://127.0.0.1:8888
    filterVerb: filter
    prioritizeVerb: prioritize
    weight: 5
    nodeCacheCapable: false
    # Only pods that ask for one of these reach the extender.
    managedResources:
      - name: nvidia.com/gpu
      - name: amd.com/gpu
      - name: aws.amazon.com/neuron
