name: runpod
accelerator_map:
  A100_SXM: NVIDIA A100-SXM4-80GB
  H200_SXM: NVIDIA H200 SXM
  Lab_X1: Lab X1 32GB
