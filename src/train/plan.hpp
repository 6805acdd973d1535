#pragma once

#include "train/links.hpp"
#include "train/search.hpp"
#include "train/settings.hpp"

namespace accelplan {

// Below this share of the peak a job mostly waits for its links, which no published run checks.
inline constexpr double kSlowFlopsShare = 0.15;

class TrainingPlan final : public Plan {
 public:
  using Plan::Plan;

  FrameworkChoice framework;
  LayoutChoice choice;
  int64_t usable_ranks = 0;  // the most that could have worked together

  // Works out the ledger of `choice`, and adds the reasons why it is too large.
  void fill_ledger();
  // In each machine's own memory.
  int64_t host_bytes() const;
  FrameworkSettings settings() const;

  const Allotment &allotment() const override { return choice; }
  MeshAxes axes() const override;
  std::span<const StageLedger> stages() const override { return stages_; }
  int64_t stage_of(int64_t rank) const override { return choice.layout.stage_of(rank); }
  int64_t error_bytes() const override { return peak_.error_bytes; }
  int64_t max_context() const override;
  std::optional<double> max_concurrency() const override { return std::nullopt; }
  Options resolved_options() const override;
  std::string layout_words() const override;
  std::string caveats() const override;
  EngineLabel engine_label() const override;
  std::optional<Speed> speed() const override;
  std::vector<Remedy> remedies() const override;
  std::vector<std::string> assumptions() const override;
  void write_workload(JsonWriter &json) const override;
  PlanMaker maker() const override;

 private:
  void add_warnings(std::vector<std::string> &warnings) const override;
  Reason shortage() const;
  MeshLinks placed_links() const;

  std::vector<StageLedger> stages_;
  TrainingMemory::Peak peak_;
};

std::shared_ptr<const Plan> plan_training(PlanRequest &&request, Effort effort);

}  // namespace accelplan
