- topology: unused
  flat: true
- topology: racks
  cluster_default: true
  block:
    blocks:
      - block: b1
        nodes: r[1-2]n[09-10]
