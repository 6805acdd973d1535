#pragma once

#include "planner/planner.hpp"

namespace accelplan {

inline constexpr size_t kMostPackedModels = 64;

// Several servers on the same hardware, sharing devices where they must.
struct Packing {
  std::vector<Plan> plans;     // as the models were given; one that finds no place has the plan for what is left
  std::vector<int64_t> order;  // in which to start them

  bool fits() const;
  // The other models that are on any of this one's devices.
  std::vector<int64_t> neighbours_of(size_t index) const;
};

// With only those remedies that hold beside the other models.
PlanReport packed_report(const Plan &plan);

// Refuses what no packing could take.
void check_packable(const PlanRequest &request);

// Each gets the memory that its context and concurrency need, and then an equal part of what its devices have left.
// All are for one topology.
Packing pack(std::vector<PlanRequest> requests);

}  // namespace accelplan
