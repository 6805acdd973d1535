// `scontrol show nodes`, and the NodeName lines of slurm.conf.
#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/text.hpp"
#include "topology/read/cards.hpp"
#include "topology/read/fields.hpp"
#include "topology/read/host_list.hpp"
#include "topology/read/slurm.hpp"

namespace accelplan {
namespace {

struct GpuGres {
  std::string_view type;
  int64_t count = 1;
  std::string_view note;  // "S:0-1" or "IDX:0,2-3"
};

// The GPUs in "gpu:h100:8(S:0-1),shard:32". GresUsed writes a missing type as "(null)".
std::vector<GpuGres> gpus_in(std::string_view list, Location where) {
  std::vector<GpuGres> gpus;
  for (std::string_view item : split_outside_brackets(list)) {
    GpuGres gpu;
    if (const size_t open = item.rfind('('); item.ends_with(')') && open != std::string_view::npos) {
      gpu.note = item.substr(open + 1, item.size() - open - 2);
      item = item.substr(0, open);
    }
    auto parts = split(item, ':');
    if (!equal_ignoring_case(parts[0], "gpu")) continue;
    std::erase_if(parts, [](std::string_view part) { return part == "no_consume" || part == "(null)"; });
    if (const auto count = parse_integer(parts.back()); count || parts.size() > 2) {
      if (!count || *count < 0) fail_at(where, Status::parse, "syntax", "expected gpu:TYPE:COUNT, not {}", quote(item));
      check_device_count(gpu.count = *count, where);
      parts.pop_back();
    }
    if (parts.size() > 1) gpu.type = parts[1];
    gpus.push_back(gpu);
  }
  return gpus;
}

// The GPUs in "cpu=8,gres/gpu=2,gres/gpu:h100=2", where the typed counts repeat the total.
int64_t gpus_in_tres(std::string_view list) {
  int64_t typed = 0;
  for (const std::string_view item : split(list, ',')) {
    const int64_t count = parse_index(item.substr(item.find('=') + 1)).value_or(0);
    if (item.starts_with("gres/gpu=")) return count;
    if (item.starts_with("gres/gpu:")) typed += count;
  }
  return typed;
}

// A state is a word and its flags, as in "IDLE+DRAIN". POWERED_DOWN is a cloud machine that starts on demand.
bool takes_jobs(std::string_view state) {
  constexpr std::string_view kOut[] = {"down",  "drain", "drng",    "error",         "fail",          "future",
                                       "inval", "maint", "blocked", "powering_down", "not_responding"};
  const std::string lower = to_lower(state);
  return !contains(lower, "*") && std::ranges::none_of(split(lower, '+'), [&](std::string_view word) {
    return std::ranges::any_of(kOut, [&](std::string_view out) { return word.starts_with(out); });
  });
}

class NodeReader {
 public:
  NodeReader(const Paste &paste, View &view) : paste_(paste), view_(view) {}

  void add(const SlurmRecord &record) {
    if (equal_ignoring_case(record["NodeName"], "DEFAULT")) {
      if (record.has("Gres")) default_gres_ = record["Gres"];
      if (record.has("State")) default_state_ = record["State"];
      return;
    }
    const Location where = paste_.at(record.line);
    MachineView machine{.schedulable = takes_jobs(record.has("State") ? record["State"] : default_state_)};
    for (const std::string_view partition : split(record["Partitions"], ',')) {
      if (!partition.empty()) machine.partitions.emplace_back(partition);
    }
    if (record.has("Gres") || record.has("CfgTRES") || !default_gres_.empty() || record.has("CPUs")) {
      machine.devices = devices_of(record, where);
      mark_allocated(record, *machine.devices, where);
    }
    budget_.spend_copies(machine, count_host_list(record["NodeName"], where), where);
    for (std::string &name : expand_host_list(record["NodeName"], budget_, where)) {
      view_.machines.emplace_back(machine).name = std::move(name);
    }
  }

 private:
  void warn_once(bool &warned, std::string_view message) {
    if (!std::exchange(warned, true)) view_.warnings.push_back(format("{}: {}", paste_.source, message));
  }

  std::vector<DeviceView> devices_of(const SlurmRecord &record, Location where) {
    auto gpus = gpus_in(record.has("Gres") ? record["Gres"] : default_gres_, where);
    if (gpus.empty()) gpus.push_back({.count = gpus_in_tres(record["CfgTRES"])});
    std::vector<DeviceView> devices;
    std::vector<SliceView> slices;
    std::string_view sliced_type;
    for (const GpuGres &gpu : gpus) {
      check_device_count(std::ssize(devices) + std::ssize(slices) + gpu.count, where);
      if (const auto profile = slurm_mig_profile(gpu.type); !profile.empty()) {
        slices.insert(slices.end(), gpu.count, {std::string(profile.substr(0, 32))});
        sliced_type = gpu.type;
      } else {
        budget_.spend_text(gpu.count * std::ssize(gpu.type), where);
        devices.insert(devices.end(), gpu.count, slurm_gpu(paste_.catalog, gpu.type));
      }
    }
    if (slices.empty()) return devices;
    warn_once(warned_of_slices_, "Slurm does not say which card has which MIG slice; they are put on the fewest cards");
    for (DeviceView &card : cards_of_slices(slurm_gpu(paste_.catalog, sliced_type), std::move(slices))) {
      devices.push_back(std::move(card));
    }
    return devices;
  }

  void mark_allocated(const SlurmRecord &record, std::vector<DeviceView> &devices, Location where) {
    const bool has_slices = std::ranges::any_of(devices, [](const DeviceView &d) { return !d.slices.empty(); });
    int64_t used = 0, placed = 0;
    for (const GpuGres &gpu : gpus_in(record["GresUsed"], where)) {
      used += gpu.count;
      if (!gpu.note.starts_with("IDX:") || has_slices) continue;
      for (const std::string_view range : split(gpu.note.substr(4), ',')) {
        const auto first = leading_index(range), last = parse_index(range.substr(range.find('-') + 1));
        for (int64_t i = first.value_or(0); first && i <= last.value_or(-1) && i < std::ssize(devices); ++i) {
          placed += std::exchange(devices[i].allocated, true) ? 0 : 1;
        }
      }
    }
    used = std::max(used, gpus_in_tres(record["AllocTRES"]));
    if (used <= placed) return;
    allocate_first(devices, used - placed);
    if (used >= std::ssize(devices)) return;
    warn_once(warned_of_indexes_,
              "it says how many GPUs are allocated but not which, so the first ones are assumed; "
              "scontrol -d show nodes says which");
  }

  const Paste &paste_;
  View &view_;
  ExpansionBudget budget_;
  std::string_view default_gres_, default_state_;
  bool warned_of_slices_ = false, warned_of_indexes_ = false;
};

// The DownNodes lines of slurm.conf.
void take_out_of_service(const Paste &paste, SlurmRecords records, View &view) {
  ExpansionBudget budget;
  std::unordered_set<std::string> down;
  for (const SlurmRecord &record : records) {
    if (!record.has("DownNodes") || (record.has("State") && takes_jobs(record["State"]))) continue;
    for (std::string &name : expand_host_list(record["DownNodes"], budget, paste.at(record.line)))
      down.insert(std::move(name));
  }
  for (MachineView &machine : view.machines) machine.schedulable &= !down.contains(machine.name);
}

}  // namespace

void read_slurm_nodes(Paste &paste, SlurmRecords records) {
  View &view = paste.add_view(records[0].line);
  NodeReader reader(paste, view);
  for (const SlurmRecord &record : records) reader.add(record);
  take_out_of_service(paste, records, view);
}

}  // namespace accelplan
