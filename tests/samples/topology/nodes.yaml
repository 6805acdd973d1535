apiVersion: v1
kind: Node
metadata:
  name: amd1
  labels:
    amd.com/gpu.product-name: AMD_Instinct_MI300X_OAM
status:
  capacity:
    amd.com/gpu: "2"
  conditions:
  - type: Ready
    status: Unknown
