accelerators:
  - id: Lab_X1
    memory_gb: 48
    vendor: NVIDIA
    target: "8.9"
    names: {slurm: x1}
instances:
  - id: rack-a
    provider: lab
    accelerator: Lab_X1
    devices: 4
    fabric: pcie
prices:
  rack-a: 2.5
platforms:
  - name: runpod
    accelerator_map: {Lab_X1: Lab X1 48GB}
