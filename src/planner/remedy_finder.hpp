#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "planner/planner.hpp"

namespace accelplan {

// For a plan that does not fit, with its details: the smallest changes first, each checked by planning it.
std::vector<Remedy> serving_remedies(const PlanReport &plan);
std::vector<Remedy> offload_remedies(const PlanReport &plan);
std::vector<Remedy> training_remedies(const PlanReport &plan);

PlanRequest with_remedy(PlanRequest request, const Remedy &remedy);

// Tries changes to a plan that does not fit. It knows those of context and hardware; serving and training add theirs.
class RemedyFinder {
 public:
  explicit RemedyFinder(const Plan &plan);
  RemedyFinder(const RemedyFinder &) = delete;
  RemedyFinder &operator=(const RemedyFinder &) = delete;

 protected:
  ~RemedyFinder() = default;

  // A remedy with the plan that it gives.
  struct Trial {
    Remedy remedy;
    Plan plan;
  };

  Remedy with(std::string_view name, std::string value) const;
  // Plans the remedy, with the user's mesh if it can and else with another. `adjust` opens what the trial chooses.
  std::optional<Trial> attempt(Remedy remedy, const std::function<void(Options &)> &adjust) const;
  // Likewise, for a remedy that keeps the context.
  std::optional<Trial> attempt(Remedy remedy) const;
  // Plans the flags exactly as the user would pass them, and names the mesh when they would land on another.
  bool offer(std::optional<Trial> trial, const std::string &message);

  void extend_context();
  // True when the mesh or the context was the only trouble, so that nothing else need change.
  bool keep_the_workload();
  void add_hardware();
  // The mildest of GGUF's usual mixes that is smaller than the weights and enough, under llama.cpp.
  void use_gguf();

  const Plan &plan_;
  const Options &options_;
  int64_t context_ = 0;  // that a remedy must keep
  Remedy base_;          // what every remedy must change
  std::vector<Remedy> remedies_;

 private:
  bool has_room(const Remedy &remedy) const;
  Remedy on(std::string hardware, int64_t nodes = 1) const;
  bool add_cards();
  bool add_machines(const Instance *instance);
  bool use_larger_cards();
  void rent(const Instance *current);

  const Topology &topology_;
  bool is_too_long_ = false;
};

}  // namespace accelplan
