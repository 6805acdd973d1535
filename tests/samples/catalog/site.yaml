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
    usd_per_hour: 2.5
prices:
  ml.p5e.48xlarge: 39.8
