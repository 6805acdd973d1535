// Settings of a launch that are well formed, but contradict the plan or could never start.
#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "launch/request.hpp"

namespace accelplan {
namespace {

constexpr std::string_view kListsOfCards[] = {"CUDA_VISIBLE_DEVICES=", "HIP_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES="};

void check_visible_count(const LaunchRequest &request) {
  const int64_t needed = request.plan.inputs.hardware.devices_per_machine;
  for (const std::string &setting : request.options.set_env) {
    const bool lists_cards = std::ranges::any_of(kListsOfCards, [&](auto start) { return setting.starts_with(start); });
    if (lists_cards && std::ranges::count(setting, ',') + 1 < needed) {
      request.object(format("{} shows fewer than the plan's {} devices", quote(setting), needed));
    }
  }
}

void check_pinned_names(const LaunchRequest &request) {
  const LaunchHardware &hardware = request.plan.inputs.hardware;
  if (request.options.pin_machines != true || hardware.machines_are_named) return;
  if (hardware.machines.front().name != default_machine_name(0)) return;
  request.object(format(
      "pin-machines needs the machines' own names, and the plan made up {}; plan on a description that names them",
      quote(hardware.machines.front().name)));
}

void check_reachable(const LaunchRequest &request) {
  const EngineProfile *engine = request.plan.inputs.engine;
  const std::optional<std::string> &host = request.options.host;
  if (engine == nullptr || request.target == LaunchTarget::shell) return;
  const bool is_loopback = host ? host->starts_with("127.") || *host == "localhost" || *host == "::1"
                                : engine_launch_data(*engine).root()["listens_on_loopback"].boolean_or(false);
  if (is_loopback && host && request.target == LaunchTarget::kubernetes) {
    request.object(format("neither the probes nor the Service can reach a server on {}", quote(*host)));
  } else if (is_loopback && !host && request.target == LaunchTarget::slurm) {
    request.warnings.push_back(format("{} will listen on its node's loopback only; pass --host", engine->title));
  }
}

}  // namespace

void check_conflicts(const LaunchRequest &request) {
  const Options &options = request.options;
  check_visible_count(request);
  check_pinned_names(request);
  check_reachable(request);
  if (options.host_memory && *options.host_memory < request.plan.host_bytes) {
    request.object(
        format("host-memory is less than the {} that the plan offloads", format_gib(request.plan.host_bytes)));
  }
  if (options.model_path && options.model_path->starts_with('~')) {
    request.warnings.emplace_back("nothing will expand the ~ in model-path; give the whole path");
  }
}

}  // namespace accelplan
