#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/defaults.hpp"

namespace accelplan {

// How an engine carves its pool into blocks for one model and mesh, and how many blocks a sequence takes.
//
// `counts` is always how many layers of each of the model's blocks a stage holds.
class CacheLayout {
 public:
  void lay_out(const Workload &workload, const Parallel &parallel, const Tuning &tuning,
               std::span<const int64_t> counts);

  bool is_empty() const { return kinds_.empty(); }
  bool has_recurrent_state() const { return state_bytes_ > 0; }
  // True when every running sequence must own one of the pool's blocks from the start.
  bool needs_block_per_sequence() const { return has_recurrent_state() && !by_token_; }

  // One block on a rank of this stage.
  int64_t block_bytes(std::span<const int64_t> counts) const;
  // The share of the pool that goes to a separate store of recurrent states, and what a sequence takes of it.
  double state_share() const { return state_share_; }
  int64_t separate_state_bytes(std::span<const int64_t> counts) const;

  int64_t blocks_per_sequence(int64_t context) const;
  // What one decoding step reads on a rank of this stage, for a sequence of this length.
  int64_t bytes_read(std::span<const int64_t> counts, int64_t length) const;

 private:
  // Layers whose caches are alike. `bytes` is per layer and rank: for a token, or for a recurrent state.
  struct Kind {
    CacheKind kind;
    int64_t bytes, window;
    int64_t layers = 0, groups = 1, block_tokens = 0;
  };
  struct Use {
    size_t block, kind;
  };

  int64_t layers_of(size_t kind, std::span<const int64_t> counts) const;
  void deal_into_groups(const Workload &workload, int64_t block_size);

  std::vector<Kind> kinds_;
  std::vector<Use> uses_;
  bool by_token_ = false;  // one pool of tokens that spans every layer, rather than groups of layers
  int64_t block_size_ = 1, page_bytes_ = 0, state_bytes_ = 0, state_slots_ = 1, tokens_in_flight_ = 0;
  double window_share_ = 1, state_share_ = 0;
};

}  // namespace accelplan
