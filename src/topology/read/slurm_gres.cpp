// gres.conf.
#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/text.hpp"
#include "topology/read/cards.hpp"
#include "topology/read/fields.hpp"
#include "topology/read/host_list.hpp"
#include "topology/read/links.hpp"
#include "topology/read/slurm.hpp"

namespace accelplan {
namespace {

// The GPUs of one line.
struct GresLine {
  DeviceView device;
  int64_t count = 0;
  std::vector<int32_t> links;  // to each GPU of the machine, with -1 for itself
  LinkType link_type = LinkType::nvl;
  std::string_view mig_parent;  // the device file of a MIG slice's card, where the line has it
  std::vector<std::string> files;
  Location where;
};

GresLine gres_line(const Paste &paste, const SlurmRecord &record, ExpansionBudget &file_budget) {
  GresLine line{slurm_gpu(paste.catalog, record["Type"])};
  const std::string_view files = record.has("File") ? record["File"] : record["Files"];
  line.count = files.empty() ? 1 : count_host_list(files, paste.at(record.line));
  if (files.empty() && record.has("Count")) {
    const auto count = parse_index(record["Count"]);
    if (!count) paste.refuse(record.line, "expected a count of GPUs, not {}", quote(record["Count"]));
    line.count = *count;
  }
  check_device_count(line.count, paste.at(record.line));
  line.where = paste.at(record.line);
  line.files = expand_host_list(files, file_budget, line.where);
  const std::string_view several = record["MultipleFiles"];
  if (const auto profile = slurm_mig_profile(record["Type"]); !profile.empty()) {
    line.mig_parent = several.substr(0, several.find(','));
    line.device.slices.push_back({std::string(profile)});
  }
  if (contains(files, "/dri/")) line.link_type = LinkType::xgmi;
  if (record["Links"].empty() || line.count != 1 || !line.device.slices.empty()) return line;
  for (const std::string_view text : split(record["Links"], ',')) {
    const auto lanes = parse_integer(text);
    if (!lanes || *lanes < -1 || *lanes > kMostLanes) {
      paste.refuse(record.line, "expected Links such as -1,2,0,0, not {}", quote(record["Links"]));
    }
    line.links.push_back(static_cast<int32_t>(*lanes));
  }
  // The place of -1 is the driver's index, whatever the device file's number.
  if (const auto self = std::ranges::find(line.links, -1); self != line.links.end()) {
    line.device.index = static_cast<int32_t>(self - line.links.begin());
  }
  return line;
}

// Sites that write only 0 and 1 mean "connected", and not one lane.
std::vector<LinkView> gres_links(const std::vector<const GresLine *> &lines, View &view) {
  const auto counts_lanes = [](const GresLine *line) { return std::ranges::max(line->links) > 1; };
  const bool has_lanes = std::ranges::any_of(lines, counts_lanes);
  LinkCollector links;
  for (const GresLine *line : lines) {
    const Accelerator *card = line->device.accelerator;
    if (card != nullptr && card->link_type == "none") continue;
    for (int32_t to = 0; to < std::ssize(line->links); ++to) {
      if (line->links[to] > 0) links.add(*line->device.index, to, {line->link_type, has_lanes ? line->links[to] : 0});
    }
  }
  return links.finish(view);
}

void refuse_repeated_files(const std::vector<const GresLine *> &lines) {
  if (lines.size() < 2) return;
  std::unordered_set<std::string_view> seen;
  for (const GresLine *line : lines) {
    for (const std::string &file : line->files) {
      if (!seen.insert(file).second)
        fail_at(line->where, Status::parse, "syntax", "{} is listed twice for one machine", quote(file));
    }
  }
}

void fill_gres_machine(const std::vector<const GresLine *> &lines, MachineView &machine, View &view) {
  refuse_repeated_files(lines);
  auto &devices = machine.devices.emplace();
  std::map<std::string_view, size_t> mig_cards;
  std::vector<SliceView> loose_slices;
  DeviceView their_card;
  for (const GresLine *line : lines) {
    if (!line->device.slices.empty() && line->mig_parent.empty()) {
      loose_slices.insert(loose_slices.end(), line->count, line->device.slices[0]);
      their_card = line->device;
    } else if (!line->mig_parent.empty() && !mig_cards.emplace(line->mig_parent, devices.size()).second) {
      devices[mig_cards[line->mig_parent]].slices.push_back(line->device.slices[0]);
    } else {
      devices.insert(devices.end(), line->count, line->device);
    }
    check_device_count(std::ssize(devices) + std::ssize(loose_slices), {view.source});
  }
  their_card.slices.clear();
  std::ranges::move(cards_of_slices(their_card, std::move(loose_slices)), std::back_inserter(devices));
  std::vector<bool> is_placed(devices.size());
  for (const GresLine *line : lines) {
    const auto index = line->device.index;
    if (!index || line->links.size() != devices.size() || is_placed[*index]) return;
    is_placed[*index] = true;
  }
  order_devices(devices);
  machine.links = gres_links(lines, view);
}

}  // namespace

void read_slurm_gres(Paste &paste, SlurmRecords records) {
  View view{format("{}:{}", paste.source, records[0].line + 1)};
  std::vector<GresLine> lines;
  lines.reserve(records.size());
  std::vector<std::vector<const GresLine *>> lines_of;
  std::vector<const GresLine *> for_all;
  std::unordered_map<std::string, size_t> by_name;
  ExpansionBudget budget, file_budget;
  for (const SlurmRecord &record : records) {
    const Location where = paste.at(record.line);
    const GresLine *line = equal_ignoring_case(record["Name"], "gpu")
                               ? &lines.emplace_back(gres_line(paste, record, file_budget))
                               : nullptr;
    if (line != nullptr) {
      const int64_t machines = count_host_list(record["NodeName"], where);
      budget.spend_devices(machines * line->count, where);
      budget.spend_links(machines * std::ssize(line->links) / 2, where);
      budget.spend_text(machines * line->count * std::ssize(record["Type"]), where);
      if (!record.has("NodeName")) for_all.push_back(line);
    }
    for (std::string &name : expand_host_list(record["NodeName"], budget, where)) {
      const auto [entry, is_new] = by_name.emplace(name, view.machines.size());
      if (is_new) view.machines.push_back({std::move(name)});
      lines_of.resize(view.machines.size());
      if (line != nullptr) lines_of[entry->second].push_back(line);
    }
  }
  if (view.machines.empty()) view.machines.emplace_back();
  lines_of.resize(view.machines.size());
  // A line with no NodeName is for every machine.
  for (const GresLine *line : for_all) {
    budget.spend_devices(std::ssize(view.machines) * std::max<int64_t>(line->count, 1), {paste.source});
    budget.spend_links(std::ssize(view.machines) * std::ssize(line->links) / 2, {paste.source});
    budget.spend_text(std::ssize(view.machines) * line->count * std::ssize(line->device.product), {paste.source});
  }
  for (size_t i = 0; i < view.machines.size(); ++i) {
    lines_of[i].insert(lines_of[i].begin(), for_all.begin(), for_all.end());
    if (!lines_of[i].empty()) fill_gres_machine(lines_of[i], view.machines[i], view);
  }
  paste.views.push_back(std::move(view));
}

}  // namespace accelplan
