#include "serve/stages.hpp"

#include <algorithm>

#include "engine/mesh_rules.hpp"

namespace accelplan {
namespace {

// Below this difference in free memory, an even division is as good and needs no setting.
constexpr double kLeastImbalance = 1.05;

// The blocks that a stage could hold by itself; negative when its weights do not fit.
double stage_wealth(const StageLedger &stage) {
  return static_cast<double>(stage.room_bytes) / static_cast<double>(std::max<int64_t>(1, stage.block_bytes));
}

double least_wealth(const Ledger &ledger) {
  return stage_wealth(*std::ranges::min_element(ledger.stages(), {}, stage_wealth));
}

std::vector<int64_t> layers_of_stages(const Ledger &ledger) {
  std::vector<int64_t> layers;
  for (const StageLedger &stage : ledger.stages()) layers.push_back(stage.layers);
  return layers;
}

}  // namespace

void fill_balanced(Ledger &ledger, const Workload &workload, const Parallel &parallel,
                   std::span<const RankMemory> ranks, bool is_linked) {
  ledger.fill(workload, parallel, ranks, is_linked);
  const auto [poorest, richest] = std::ranges::minmax_element(
      ledger.stages(), {}, [](const StageLedger &stage) { return stage.memory.free_bytes(); });
  if (static_cast<double>(richest->memory.free_bytes()) <
      kLeastImbalance * static_cast<double>(poorest->memory.free_bytes()))
    return;

  Ledger trial;
  for (size_t moves = 0; moves < workload.model().layers.size(); ++moves) {
    const auto stages = ledger.stages();
    const auto from = static_cast<size_t>(std::ranges::min_element(stages, {}, stage_wealth) - stages.begin());
    const auto to = static_cast<size_t>(std::ranges::max_element(stages, {}, stage_wealth) - stages.begin());
    if (stages[from].layers <= 1) return;
    std::vector<int64_t> layers = layers_of_stages(ledger);
    --layers[from];
    ++layers[to];
    trial.fill(workload, parallel, ranks, is_linked, layers);
    // Stages that are equally poor are helped one at a time, so a move that changes nothing yet is kept.
    if (from == to || least_wealth(trial) < least_wealth(ledger) ||
        stage_wealth(trial.stages()[to]) <= least_wealth(ledger))
      return;
    std::swap(ledger, trial);
  }
}

std::vector<int64_t> uneven_stage_layers(const Ledger &ledger, const Workload &workload) {
  std::vector<int64_t> layers = layers_of_stages(ledger);
  for (int64_t stage = 0; stage < std::ssize(layers); ++stage) {
    const int64_t even =
        default_stage_layers(workload.engine(), std::ssize(workload.model().layers), std::ssize(layers), stage);
    if (layers[static_cast<size_t>(stage)] != even) return layers;
  }
  return {};
}

}  // namespace accelplan
