#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "launch/process.hpp"
#include "serve/engine.hpp"

namespace accelplan {

// Stands in a visibility variable, before the slice's number, when the hardware's description has no UUID for it.
inline constexpr std::string_view kSlicePlaceholder = "UUID_OF_SLICE_";

struct LaunchMachine {
  std::string name;
  NamedTexts visibility;  // none when the process takes the whole machine in its own order
};

// A node that has this label, with any of these values, has the planned device.
struct NodeLabel {
  std::string label;
  std::vector<std::string> values;
};

// What to ask a scheduler for. data/schemas/plan.json describes each member.
struct LaunchHardware {
  std::vector<LaunchMachine> machines;  // in rank order; none when the mesh has no place
  bool machines_are_named = false, takes_whole_instances = false, devices_differ = false;
  int64_t devices_per_machine = 0, workers_per_machine = 0;
  std::optional<int64_t> cpus_per_machine, efa_interfaces;
  std::string kubernetes_resource, slurm_resource, slurm_partition;
  std::vector<NodeLabel> node_labels;
};

// All that launching takes from a plan.
struct LaunchInputs : JobSettings {
  LaunchHardware hardware;
  const Engine *engine = nullptr;             // null to train
  std::vector<std::string> parser_arguments;  // for its model's tool calls and reasoning
  bool needs_remote_code = false;

  int64_t servers = 1;  // that each take as many of the machines, in order
  std::optional<ServerRole> role;
  std::optional<int64_t> port;

  // Of one server.
  int64_t machine_count() const { return std::ssize(hardware.machines) / servers; }
};

LaunchInputs inputs_of(const PlanReport &plan);

// A plan's members "processes" and "launch_inputs".
void write_launch_fields(JsonWriter &json, const LaunchInputs &inputs, bool fits);

}  // namespace accelplan
