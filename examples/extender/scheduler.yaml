apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
extenders:
  - urlPrefix: http://127.0.0.1:8888
    filterVerb: filter
    prioritizeVerb: prioritize
    weight: 5
    # The extender watches the nodes itself, and is sent only their names.
    nodeCacheCapable: true
    # While it is down, pods are scheduled without it.
    ignorable: true
