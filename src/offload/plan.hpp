#pragma once

#include "plan/report.hpp"

// Planning for llama.cpp, which puts whole layers on unequal devices and leaves the rest on the host.
namespace accelplan {

// Empty when the effort asked for gives no plan.
std::optional<Plan> plan_offload(PlanRequest &&request, Effort effort);

PlanDetails describe_offload(const Plan &plan);

// The host's memory that a plan with room keeps within when it is unknown.
int64_t usual_host_bytes();

}  // namespace accelplan
