#pragma once

#include "offload/job.hpp"

// The buffers that llama.cpp allocates for a placement. docs/engines.md gives the formulas.
namespace accelplan {

// Where the slots are.
struct LayerPlacement {
  // Some of one layer's experts, which stay on the host.
  struct Spill {
    int64_t slot;
    TensorSum sum;
    std::vector<std::string_view> names;
  };

  int64_t first = 0;  // the slots before it are on the host
  int64_t cpu_moe = 0;
  std::vector<int64_t> counts;  // of the slots on each device
  std::vector<Spill> spills;
};

// What one device or the host holds.
struct Occupancy {
  TensorSum weights;
  CacheCost cache;
  Widths widths;
  int64_t layers = 0;
  int64_t model_bytes = 0, cache_bytes = 0, state_bytes = 0, compute_bytes = 0;

  int64_t bytes() const;
};

class Buffers {
 public:
  // It borrows all three, and follows changes to the placement.
  Buffers(const OffloadJob &job, const Cells &cells, const LayerPlacement &placement)
      : job_(job), cells_(cells), placement_(placement) {}

  Occupancy on_host() const;
  Occupancy on_device(size_t device) const;
  // As if the device held these slots.
  Occupancy on_device(size_t device, int64_t begin, int64_t end) const;

 private:
  const TensorSum &left_on_host(int64_t slot) const;
  Occupancy sum_slots(int64_t begin, int64_t end) const;
  Occupancy sum_host() const;
  bool is_pipelined() const;
  int64_t tokens_of(int64_t width) const;
  int64_t mask_bytes(bool is_device) const;
  int64_t peak_bytes(const Widths &widths, int64_t weights, int64_t cache) const;
  int64_t logits_bytes() const;

  const OffloadJob &job_;
  const Cells &cells_;
  const LayerPlacement &placement_;
};

}  // namespace accelplan
