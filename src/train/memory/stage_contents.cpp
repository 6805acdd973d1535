#include "train/memory/stage_contents.hpp"

#include <algorithm>
#include <utility>

#include "base/checked.hpp"
#include "train/rules.hpp"

namespace accelplan {
namespace {

Holding hold_role(const TrainingJob &job, const TrainingLayout &layout, std::span<const TensorGroup> tensors, Role role,
                  Extent extent) {
  const auto found = std::ranges::find(tensors, role, &TensorGroup::role);
  return found == tensors.end() ? Holding{} : hold_tensors(job, layout, {found, 1}, nullptr, extent);
}

Holding hold_ends(const TrainingJob &job, const TrainingLayout &layout, const StageContents &stage, Extent extent) {
  const Model &model = *job.model;
  Holding ends;
  if (model.is_only_a_size()) {
    // A bare size has no layers to deal out, so each stage takes an equal part.
    TrainingLayout split = layout;
    split.tp = checked_mul(layout.tp, layout.pp);
    for (const auto *tensors : {&model.input, &model.output, &model.towers}) {
      ends.add(hold_tensors(job, split, *tensors, nullptr, extent));
    }
    return ends;
  }
  if (stage.is_first) {
    ends.add(hold_tensors(job, layout, model.input, nullptr, extent));
    ends.add(hold_towers(job, layout, extent));
  }
  if (stage.is_last) ends.add(hold_tensors(job, layout, model.output, nullptr, extent));
  if (stage.is_last && !stage.is_first && model.tied_embedding) {
    ends.add(hold_role(job, layout, model.input, Role::embedding, extent));
  }
  return ends;
}

void find_neighbours(StageContents &stage) {
  const StageContents::Layers *largest = nullptr;
  Holding second;
  for (const StageContents::Layers &kind : stage.kinds) {
    if (kind.each.parameters > stage.largest_layer.parameters) {
      second = std::exchange(stage.largest_layer, kind.each);
      largest = &kind;
    } else if (kind.each.parameters > second.parameters) {
      second = kind.each;
    }
  }
  for (StageContents::Layers &kind : stage.kinds) {
    kind.neighbour = &kind == largest && kind.count == 1 ? second : stage.largest_layer;
  }
}

}  // namespace

std::vector<StageContents> stage_contents(const TrainingJob &job, const TrainingLayout &layout) {
  const Model &model = *job.model;
  std::vector<StageContents::Layers> kinds;
  kinds.reserve(model.blocks.size());
  for (const Block &block : model.blocks)
    kinds.push_back(
        {&block, 0, hold_tensors(job, layout, block.tensors, &block, Extent::whole), layer_shape(job, layout, block)});
  const Holding embedding = hold_role(job, layout, model.input, Role::embedding, Extent::whole);

  std::vector<StageContents> stages(static_cast<size_t>(layout.pp));
  std::span<const uint16_t> rest = model.layers;
  for (int64_t index = 0; StageContents & stage : stages) {
    stage.is_first = index == 0;
    stage.is_last = index == layout.pp - 1;
    stage.layers = rest.empty() ? 0 : std::min<int64_t>(job.stage_layers(layout.pp, index), std::ssize(rest));
    ++index;
    for (const uint16_t block : rest.first(static_cast<size_t>(stage.layers))) ++kinds[block].count;
    rest = rest.subspan(static_cast<size_t>(stage.layers));

    stage.whole = stage.ends = hold_ends(job, layout, stage, Extent::whole);
    if (stage.is_first) stage.embedding = embedding;
    if (stage.is_last)
      stage.head = model.tied_embedding ? embedding : hold_role(job, layout, model.output, Role::head, Extent::whole);
    stage.is_tied = model.tied_embedding && layout.pp == 1;
    stage.rest = stage.ends;
    stage.rest.add(stage.embedding, -1);
    if (!stage.is_tied) stage.rest.add(stage.head, -1);
    for (StageContents::Layers &kind : kinds) {
      if (kind.count == 0) continue;
      stage.kinds.push_back(kind);
      stage.whole.add(kind.each, kind.count);
      if (kind.block->experts > 0) stage.expert_layers += kind.count;
      kind.count = 0;
    }
    find_neighbours(stage);
  }
  return stages;
}

Holding shard_of_stage(const TrainingJob &job, const TrainingLayout &layout, const StageContents &stage) {
  if (layout.shard == 1 && layout.expert_shard() == 1) return stage.whole;
  Holding shard = hold_ends(job, layout, stage, Extent::shard);
  for (const StageContents::Layers &kind : stage.kinds) {
    shard.add(hold_tensors(job, layout, kind.block->tensors, kind.block, Extent::shard), kind.count);
  }
  return shard;
}

}  // namespace accelplan
