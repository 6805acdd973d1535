accelerators:
  supported:
  - name: A100_SXM
    memory: 80
  - name: H200_SXM
    memory: 143
  - name: RTX_4090
    memory: 48
  - name: Lab_X1
    memory: 32
