#include "serve/mesh_rules.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/checked.hpp"

namespace accelplan {
namespace {

// A rank must hold whole groups of weights that share a scale.
bool keeps_groups_whole(const Workload &workload, const Resident &resident, const TensorGroup &tensor, int64_t ranks,
                        std::string *why) {
  if (ranks == 1 || !tensor.is_linear || tensor.split == Split::copied) return true;
  const WeightFormat stored = resident.format_of(tensor);
  // MXFP4 experts are padded to fit instead.
  if (!stored.family || (stored.family == Quant::mxfp4 && tensor.role == Role::expert)) return true;
  const bool by_inputs = tensor.split == Split::inputs;
  const int64_t width = (by_inputs ? tensor.inputs : tensor.outputs) / ranks;
  const int64_t group = by_inputs ? stored.group_inputs : stored.group_outputs;
  if (group <= 1 || width % group == 0) return true;
  // Blocks that are made at load are made to fit.
  if (stored.family == Quant::fp8_block && !workload.quantizer_at_load().empty()) return true;
  const Kernels &kernels = workload.kernels();
  const bool is_mended = tensor.role == Role::expert ? kernels.has(Effect::least_expert_group) &&
                                                           std::gcd(width, group) >= kernels[Effect::least_expert_group]
                                                     : !by_inputs && kernels.has(Effect::frees_merged_outputs);
  return is_mended || refuse_mesh(why, "split {} ways, {} is {} wide, which is not a multiple of {}'s group of {}",
                                  ranks, tensor.name, width, name_of(*stored.family), group);
}

bool block_accepts_tp(const Workload &workload, size_t index, int64_t tp, std::string *why) {
  const Block &block = workload.block(index);
  const AxisSplit split{"tp", tp, why};
  if (!split.splits_heads(block, /*copies_kv_heads=*/true) || !split.divides(block.mlp_width, "the MLP's width") ||
      !split.splits_mixer(block)) {
    return false;
  }
  return std::ranges::all_of(block.tensors, [&](const TensorGroup &tensor) {
    const int64_t ranks = tensor.split == Split::kv_heads ? std::clamp<int64_t>(block.kv_heads, 1, tp) : tp;
    return tensor.role == Role::expert || keeps_groups_whole(workload, workload.resident_of(index), tensor, ranks, why);
  });
}

bool block_accepts_experts(const Workload &workload, const Block &block, const MeshAxes &mesh, std::string *why) {
  const int64_t ranks = workload.expert_ranks(mesh);
  if (mesh.expert_parallel) {
    const bool dealt = workload.engine().even_experts ? block.experts % ranks == 0 : block.experts >= ranks;
    return dealt || refuse_mesh(why, "{} experts cannot be divided among {} ranks", block.experts, ranks);
  }
  if (block.expert_width % ranks != 0) {
    return refuse_mesh(why, "{} ranks do not divide an expert's width ({})", ranks, block.expert_width);
  }
  return std::ranges::all_of(block.tensors, [&](const TensorGroup &tensor) {
    return tensor.role != Role::expert || keeps_groups_whole(workload, workload.resident(), tensor, ranks, why);
  });
}

bool towers_accept_tp(const Workload &workload, int64_t tp, std::string *why) {
  const AxisSplit split{"tp", tp, why};
  return !workload.kernels().has(Effect::towers_must_split) || workload.copies_encoders() ||
         std::ranges::all_of(workload.model().encoders, [&](const Encoder &encoder) {
           return split.divides(encoder.heads, "the encoder's heads") &&
                  split.divides(encoder.mlp_width, "the encoder's MLP");
         });
}

// Ranks can share a sequence's cache only where they would otherwise each hold a copy of it.
bool block_accepts_dcp(const Block &block, int64_t tp, int64_t dcp, std::string *why) {
  if (std::ranges::count(block.caches, CacheKind::full, &Cache::kind) == 0) return true;
  const AxisSplit split{"dcp", dcp, why};
  return split.divides(std::max<int64_t>(1, tp / block.kv_heads), "the ranks that hold one KV head") &&
         split.divides(block.heads / block.kv_heads, "the query heads of one KV head");
}

}  // namespace

bool accepts_tp(const Workload &workload, int64_t tp, std::string *why) {
  if (tp == 1) return true;
  const Model &model = workload.model();
  if (!workload.requantized() && std::ranges::count(workload.engine().unsplit_checkpoints, model.quantization) > 0) {
    return refuse_mesh(why, "a {} checkpoint loads at tp 1 only", model.quantization);
  }
  if (model.is_only_a_size() && !std::has_single_bit(static_cast<uint64_t>(tp))) {
    return refuse_mesh(why, "a model known only by its size is planned at powers of two, not tp {}", tp);
  }
  for (size_t i = 0; i < workload.block_count(); ++i) {
    if (!block_accepts_tp(workload, i, tp, why)) return false;
  }
  return towers_accept_tp(workload, tp, why) &&
         AxisSplit{"tp", tp, why}.divides(round_up(model.vocabulary, workload.engine().vocabulary_multiple),
                                          "the padded vocabulary");
}

bool accepts_dcp(const Workload &workload, int64_t tp, std::string *why) {
  return workload.dcp() == 1 || (AxisSplit{"dcp", workload.dcp(), why}.divides(tp, "tp") &&
                                 std::ranges::all_of(workload.model().blocks, [&](const Block &block) {
                                   return block_accepts_dcp(block, tp, workload.dcp(), why);
                                 }));
}

bool accepts_pp(const Workload &workload, int64_t pp, std::string *why) {
  const Model &model = workload.model();
  if (pp == 1) return true;
  const auto &listed = workload.engine().pipeline_architectures;
  if (!model.supports_pipeline || (!listed.empty() && std::ranges::count(listed, model.architecture) == 0)) {
    return refuse_mesh(why, "{} has no pipeline parallelism for {}", workload.engine().title, model.architecture);
  }
  return AxisSplit{"pp", pp, why}.splits_layers(model);
}

bool accepts_experts(const Workload &workload, const MeshAxes &mesh, std::string *why) {
  if (!workload.has_experts()) {
    return !mesh.expert_parallel || refuse_mesh(why, "expert parallelism needs a model with experts");
  }
  return std::ranges::all_of(workload.model().blocks, [&](const Block &block) {
    return block.experts == 0 || block_accepts_experts(workload, block, mesh, why);
  });
}

bool deals_experts_evenly(const Workload &workload, const MeshAxes &mesh) {
  const int64_t ranks = workload.expert_ranks(mesh);
  return workload.has_experts() && ranks > 1 &&
         std::ranges::all_of(workload.model().blocks, [&](const Block &block) { return block.experts % ranks == 0; });
}

bool accepts_machines(const Workload &workload, const MeshAxes &mesh, int64_t machines, std::string *why) {
  const Engine &engine = workload.engine();
  if (mesh.dp % mesh.servers != 0 || machines % mesh.servers != 0) {
    return refuse_mesh(why, "{} servers do not share {} replicas and {} machines evenly", mesh.servers, mesh.dp,
                       machines);
  }
  const int64_t own = machines / mesh.servers, dp = mesh.server_dp();
  if (own == 1 || dp == workload.grouped_replicas(mesh)) return true;
  if (!engine.replicas_span_machines) return refuse_mesh(why, "{} keeps dp on one machine", engine.title);
  return own % dp == 0 || dp % own == 0 || refuse_mesh(why, "{} replicas do not share {} machines evenly", dp, own);
}

}  // namespace accelplan
