#pragma once

#include "memory/resident.hpp"
#include "plan/plan.hpp"
#include "serve/engine.hpp"
#include "serve/speculation.hpp"

namespace accelplan {

// A model as an engine would load it on one kind of card. It borrows all three.
class Workload {
 public:
  // `accelerator` is null for an unknown card.
  Workload(const Model &model, const ReleaseChoice &engine, const Options &options, const Accelerator *accelerator,
           int64_t context);

  explicit Workload(const Plan &plan)
      : Workload(*plan.request.model, plan.engine, plan.request.options, plan.group.accelerator, plan.context) {}

  const Resident &resident() const { return resident_; }
  const Model &model() const { return *resident_.model; }
  const PoolEngine &engine() const { return static_cast<const PoolEngine &>(*engine_); }
  const Version &version() const { return version_; }
  const Options &options() const { return *options_; }
  const Kernels &kernels() const { return kernels_; }

  // The longest sequence, where that bears on what start-up profiles.
  int64_t context() const { return context_; }
  bool depends_on_context() const {
    return kernels_.has(Effect::profile_bytes_per_context) || (loads_encoders_ && engine_->profiles_encoders);
  }
  Workload at_context(int64_t context) const {
    Workload other = *this;
    other.context_ = context;
    return other;
  }
  const std::optional<Drafter> &drafter() const { return drafter_; }
  int64_t draft_tokens() const { return drafter_ ? drafter_->tokens : 0; }

  // The kinds of layer that a rank may hold: the model's, and then the drafter's.
  size_t block_count() const {
    return model().blocks.size() + (has_draft_layers() ? drafter_->stack->blocks.size() : 0);
  }
  bool is_draft_block(size_t index) const { return index >= model().blocks.size(); }
  const Block &block(size_t index) const {
    return is_draft_block(index) ? drafter_->stack->blocks[index - model().blocks.size()] : model().blocks[index];
  }
  const Resident &resident_of(size_t block) const { return is_draft_block(block) ? drafter_->resident : resident_; }
  bool has_draft_layers() const { return drafter_ && drafter_->stack != nullptr; }

  bool loads_encoders() const { return loads_encoders_; }
  bool copies_encoders() const { return options_->replicate_encoders == true || kernels_.has(Effect::copies_towers); }
  bool caches_prefixes() const {
    return options_->prefix_caching.value_or(options_->cached_share > 0 || !kernels_.has(Effect::caches_no_prefixes));
  }
  int64_t dcp() const { return options_->dcp.value_or(1); }
  int64_t adapter_rank() const { return options_->adapter_rank.value_or(kUsualAdapterRank); }
  // The engine starts replicas as one group of tp ranks, and takes its batch settings as totals for them all.
  int64_t grouped_replicas(const MeshAxes &mesh) const {
    return options_->dp_attention == true && !engine_->experts_span_replicas ? mesh.server_dp() : 1;
  }

  ModelDtype dtype() const { return resident_.dtype; }
  // A float32 checkpoint may only be one whose config names no dtype, so the engine is left to choose for it.
  bool needs_dtype_flag() const {
    return resident_.dtype != own_dtype_ || (resident_.dtype != model().dtype && model().dtype != ModelDtype::float32);
  }
  int64_t element_bytes() const { return resident_.dtype == ModelDtype::float32 ? 4 : 2; }
  bool has_fp8_cache() const { return has_fp8_cache_; }
  int64_t cache_element_bytes() const {
    return has_fp8_cache_ ? 1 : options_->kv_dtype == KvDtype::bfloat16 ? 2 : element_bytes();
  }
  bool has_experts() const { return has_experts_; }
  bool has_latent_cache() const { return has_latent_cache_; }
  bool is_eager() const { return options_->eager.value_or(false); }
  int64_t concurrency() const { return options_->concurrency.value_or(1); }
  // A disaggregated plan's own group decodes.
  std::optional<ServerRole> role() const { return server_role(*options_); }
  bool has_traffic() const { return options_->input_tokens.has_value(); }
  // Under traffic, requests that the pool cannot hold wait.
  int64_t sequences_to_hold() const { return has_traffic() ? 1 : concurrency(); }

  std::optional<Quant> quant() const { return resident_.requantized ? resident_.requantized : stored_; }
  // --quant, unless the checkpoint is stored that way already.
  std::optional<Quant> requantized() const { return resident_.requantized; }
  // The engine's name for doing that as it loads. Empty when it takes another checkpoint.
  std::string_view quantizer_at_load() const;
  // The method that the engine will load with; empty for none, and for a checkpoint that is yet to be made.
  std::string_view quantization_method() const {
    return resident_.requantized ? quantizer_at_load() : model().quantization;
  }
  bool needs_other_checkpoint() const { return resident_.requantized && quantizer_at_load().empty(); }

  // The ranks that one layer's experts are spread over.
  int64_t expert_ranks(const MeshAxes &mesh) const {
    return mesh.tp * (engine_->experts_span_replicas ? mesh.server_dp() : grouped_replicas(mesh));
  }
  Sharding sharding(const MeshAxes &mesh) const {
    const int64_t ranks = expert_ranks(mesh);
    return {
        .tp = mesh.tp,
        .expert_deal = mesh.expert_parallel ? ranks : 1,
        .expert_slices = mesh.expert_parallel ? 1 : ranks,
        .vocabulary_multiple = engine_->vocabulary_multiple,
        .copies_towers = copies_encoders(),
        .towers_on_first_stage = kernels_.has(Effect::towers_on_first_stage),
        .drops_towers = !loads_encoders_,
        .copies_shared_experts = mesh.expert_parallel && ranks > mesh.tp && kernels_.has(Effect::copies_shared_experts),
        .mlp_replicas = grouped_replicas(mesh)};
  }

  // Why the engine cannot run this on its card; empty when it can, or when we cannot tell.
  std::string why_unsupported() const;

 private:
  static constexpr int64_t kUsualAdapterRank = 16;

  const Engine *engine_;
  Version version_;
  const Options *options_;
  const Accelerator *card_;
  Kernels kernels_;
  ModelDtype own_dtype_;  // that the engine would choose
  Resident resident_;
  std::optional<Quant> stored_;
  std::optional<Drafter> drafter_;
  int64_t context_;
  bool has_fp8_cache_, has_experts_, has_latent_cache_ = false, loads_encoders_ = false;
};

}  // namespace accelplan
