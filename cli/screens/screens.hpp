#pragma once

#include <string>

#include "json.hpp"

// Results laid out for people, from their JSON alone.
namespace cli {

// The verdict, the ledger and the command, on one screen.
void print_plan(const Json &plan);
// The parts of it that only training has.
void print_training(const Json &plan);
void print_framework_settings(const Json &plan);
// The parts of it that estimate speed, with or without traffic.
void print_speeds(const Json &plan);
void print_disaggregation(const Json &plan);

// The parts of it that a check shows too.
void print_verdict(const Json &plan, bool is_partial = false);
void print_capacity(const Json &plan);
void print_ledger(const Json &plan);
void print_command(std::string_view command, std::string_view indent = "");
// ", tp 8" or ", all layers on the GPU", to follow the hardware.
std::string layout_summary(const Json &plan);
// "4 of 8 H100_SXM (p5.48xlarge)".
std::string hardware_summary(const Json &plan);

// Each job's findings and the command that would fit. A lone job has its ledger too.
void print_check(const Json &result);
// Only what each job sets.
void print_job_list(const Json &result);

void print_recommendation(const Json &result, bool show_all);

void print_suggestion(const Json &result, bool show_all);

void print_packing(const Json &packing);

void draw_topology(const Json &topology);
// One kind of machine. `machine` is the only one with this layout, or null when several have it.
void draw_layout(const Json &layout, const Json &machine);

// On stderr.
void print_warnings(const Json &result);

// "tp 8, pp 2".
std::string mesh_summary(const Json &parallel);
inline constexpr double kSecondsInADay = 24 * 60 * 60;

}  // namespace cli
