#include "planner/disaggregate.hpp"

#include <algorithm>

#include "hardware/calibration.hpp"
#include "hardware/channel.hpp"
#include "serve/memory.hpp"
#include "serve/plan.hpp"

namespace accelplan {
namespace {

// Of the limit on the first token, that a request may wait for a place among those that decode.
constexpr double kDecodeWaitShare = 0.2;

// The settings of the mesh and the batch are the decode group's.
void open_settings(Options &options) {
  clear_pins(options);
  for (const char *name : {"max-seqs", "max-batched-tokens", "utilization", "role", "disaggregate"})
    clear_option(options, name);
}

Plan plan_decode(PlanRequest request) {
  if (request.options.ttft) *request.options.ttft *= kDecodeWaitShare;
  return *plan_serving(std::move(request), Effort::any_fit);
}

// `lost_s` is what the first token takes outside this group.
Plan plan_prefill(PlanRequest request, double lost_s) {
  constexpr double kLeastLimit = 1e-6;
  Options &options = request.options;
  open_settings(options);
  options.role = ServerRole::prefill;
  options.tpot.reset();
  if (options.ttft) options.ttft = std::max(kLeastLimit, *options.ttft - lost_s);
  return *plan_serving(std::move(request), Effort::any_fit);
}

// Each rank that decodes fetches its own part of a prompt's cache, all at once.
double transfer_seconds(const Plan &decode, bool crosses_machines) {
  const RankGroup &group = decode.group;
  const Workload workload(decode);
  const ServingMemory memory(workload, group.mesh, group.ranks, group.is_linked, layers_of(group.stages));
  const auto bytes = static_cast<double>(checked_mul(
      memory.cache().blocks_while_decoding(*decode.request.options.input_tokens), memory.stages().front().block_bytes));
  const Topology &topology = decode.topology();
  const int64_t machine_devices = std::ssize(topology.layout_of(0).devices());
  if (!crosses_machines) return channel_through(topology, {0, machine_devices - 1}).send(bytes);
  const HardwareFit &fit = calibration<HardwareFit>();
  const double unknown = fit.assumed_network(group.is_linked, static_cast<double>(machine_devices));
  const double each_machine = network_rate(decode.machines()).value_or(unknown);
  return fit.network_hop + bytes * static_cast<double>(std::min(group.mesh.tp, machine_devices)) / each_machine;
}

double lost_seconds(const Plan &decode, bool crosses_machines) {
  return decode.traffic ? decode.traffic->ttft_s + transfer_seconds(decode, crosses_machines) : 0;
}

int64_t fewest_machines(const PlanRequest &request) {
  const Plan decode = plan_decode(request);
  const Plan near = plan_prefill(request, lost_seconds(decode, /*crosses_machines=*/false));
  if (decode.group.mesh.ranks() + near.group.mesh.ranks() <= decode.usable_ranks) return 1;
  return decode.group.machines + plan_prefill(request, lost_seconds(decode, /*crosses_machines=*/true)).group.machines;
}

// The same request, on only those of a topology's free devices that `keeps` takes.
template <typename Keeps>
PlanRequest on_some_devices(PlanRequest request, const Keeps &keeps) {
  std::vector<FreeDevice> free = free_devices(*request.topology);
  std::erase_if(free, [&](const FreeDevice &device) { return !keeps(device.id); });
  request.free = std::make_shared<const std::vector<FreeDevice>>(std::move(free));
  return request;
}

// Its hardware in full, so that the groups can be given parts of it.
PlanRequest with_whole_hardware(PlanRequest request) {
  Options &options = request.options;
  if (options.nodes == "auto") options.nodes = format("{}", fewest_machines(request));
  auto topology =
      gather_hardware(*request.topology, nullptr, options, [](const Accelerator * /*card*/) { return true; }).topology;
  // It only borrows the request's own topology when nothing changed it.
  if (topology != request.topology) request.topology = std::move(topology);
  options.nodes.reset();
  options.device_memory.reset();
  return request;
}

void join_groups(Plan &decode, Plan prefill, bool crosses_machines) {
  for (const Reason &reason : prefill.reasons)
    decode.reasons.push_back({reason.code, "in the prefill group, " + reason.message, reason.short_bytes});
  if (decode.traffic) decode.transfer_s = transfer_seconds(decode, crosses_machines);
  if (decode.traffic && prefill.traffic) {
    Traffic &whole = *decode.traffic;
    const Traffic &first = *prefill.traffic;
    whole.requests_per_s = std::min(whole.requests_per_s, first.requests_per_s);
    whole.max_requests_per_s = std::min(whole.max_requests_per_s, first.max_requests_per_s);
    whole.ttft_s += first.ttft_s + decode.transfer_s;
    whole.ttft_p99_s += first.ttft_p99_s + decode.transfer_s;
    whole.concurrency = whole.requests_per_s *
                        (whole.ttft_s + static_cast<double>(*decode.request.options.output_tokens - 1) * whole.tpot_s);
  } else {
    decode.traffic.reset();
  }
  decode.prefill = std::make_shared<const Plan>(std::move(prefill));
}

}  // namespace

std::optional<Plan> plan_disaggregated(PlanRequest request, Effort effort) {
  if (!request.options.rate)
    fail(Status::invalid_argument, "bad_option", "disaggregate needs a rate to size its groups for");
  if (request.free || request.options.devices || request.options.max_machines || request.options.role) {
    fail(Status::invalid_argument, "inapplicable_option",
         "disaggregate takes neither a cluster, devices, max-machines nor a role; plan each group with role prefill "
         "and role decode "
         "instead");
  }
  const PlanRequest whole = with_whole_hardware(request);
  const Topology &topology = *whole.topology;
  const bool crosses_machines = topology.machines().size() > 1;
  Plan decode = plan_decode(whole);
  if (decode.group.mesh.ranks() == decode.usable_ranks && topology.device_count() > 1) {
    const int64_t half =
        crosses_machines ? topology.first_device(std::ssize(topology.machines()) / 2) : topology.device_count() / 2;
    decode = plan_decode(on_some_devices(whole, [&](int64_t id) { return id < half; }));
  }
  std::vector<int64_t> taken = decode.group.placement.devices;
  std::ranges::sort(taken);
  const auto is_left = [&](int64_t id) { return !std::ranges::binary_search(taken, id); };
  join_groups(decode, plan_prefill(on_some_devices(whole, is_left), lost_seconds(decode, crosses_machines)),
              crosses_machines);
  if (effort == Effort::only_room && !(decode.has_room() && decode.prefill->has_room())) return std::nullopt;

  // The plan answers the request as it was put, with the settings that the search chose.
  Options &options = request.options;
  options.max_seqs = decode.request.options.max_seqs;
  options.max_batched_tokens = decode.request.options.max_batched_tokens;
  decode.group.placement.topology = whole.topology;
  decode.request = std::move(request);
  return decode;
}

std::optional<int64_t> combined_devices(const Plan &plan) {
  PlanRequest request = plan.request;
  open_settings(request.options);
  const auto combined = plan_serving(std::move(request), Effort::only_room);
  return combined ? std::optional(combined->group.mesh.ranks()) : std::nullopt;
}

}  // namespace accelplan
