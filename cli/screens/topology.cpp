#include <algorithm>
#include <map>
#include <span>

#include "screens/screens.hpp"
#include "terminal.hpp"

namespace cli {
namespace {

constexpr size_t kMostLayoutsShown = 8, kMostTreeLines = 24;

// Some machines: all of them, those of one layout, or those of one network domain.
struct MachineGroup {
  int64_t machines = 0, devices = 0, free = 0, out_of_service = 0;
  std::string first, last;

  void add(const std::string &name, int64_t its_devices, int64_t its_free, bool schedulable) {
    if (machines++ == 0) first = name;
    last = name;
    devices += its_devices;
    free += its_free;
    out_of_service += schedulable ? 0 : 1;
  }
  std::string names() const { return machines == 1 ? first : first + (machines == 2 ? ", " : " .. ") + last; }
};

struct NetworkDomain {
  std::string name;
  MachineGroup group;
  std::vector<size_t> children;
};

struct ClusterSummary {
  std::vector<MachineGroup> by_layout;
  std::vector<NetworkDomain> domains{1};  // the first is the whole
};

ClusterSummary summarise_cluster(std::span<const Json> machines, size_t layouts) {
  ClusterSummary summary{std::vector<MachineGroup>(layouts)};
  std::map<std::pair<size_t, std::string>, size_t> by_name;
  for (const Json &machine : machines) {
    const auto allocated = machine["allocated"].items();
    const bool schedulable = machine["schedulable"].boolean();
    const int64_t free = schedulable ? std::ranges::count(allocated, false, &Json::boolean) : 0;
    const std::string name = machine["name"].shown();
    const auto join = [&](MachineGroup &group) { group.add(name, std::ssize(allocated), free, schedulable); };
    join(summary.by_layout[machine["layout"].integer()]);
    size_t at = 0;
    join(summary.domains[at].group);
    for (const Json &domain : machine["path"].items()) {
      const auto [entry, is_new] = by_name.emplace(std::pair(at, domain.shown()), summary.domains.size());
      if (is_new) {
        summary.domains[at].children.push_back(entry->second);
        summary.domains.push_back({domain.shown()});
      }
      join(summary.domains[at = entry->second].group);
    }
  }
  return summary;
}

// Shows up to `breadth` children of each domain, and stops when there are too many rows to show.
void add_tree_rows(const std::vector<NetworkDomain> &domains, size_t parent, const std::string &margin, size_t breadth,
                   std::vector<std::vector<std::string>> &rows) {
  const auto &children = domains[parent].children;
  const size_t shown = children.size() > breadth + 1 ? breadth : children.size();
  for (size_t i = 0; i < shown && rows.size() <= kMostTreeLines; ++i) {
    const NetworkDomain &domain = domains[children[i]];
    const bool is_last = i + 1 == children.size();
    const MachineGroup &group = domain.group;
    rows.push_back({cut_to_width(margin + (is_last ? "└ " : "├ ") + domain.name, 30), format_count(group.machines),
                    domains[0].group.devices > 0 ? format("{}/{}", group.free, group.devices) : "",
                    domain.children.empty() ? cut_to_width(group.names(), 21) : ""});
    add_tree_rows(domains, children[i], margin + (is_last ? "  " : "│ "), breadth, rows);
  }
  if (shown < children.size()) {
    rows.push_back({cut_to_width(
        format("{}└ {} more", margin, format_count(std::ssize(children) - static_cast<int64_t>(shown))), 30)});
  }
}

void draw_network(const std::vector<NetworkDomain> &domains) {
  std::vector<std::vector<std::string>> rows;
  for (size_t breadth = kMostTreeLines; breadth > 0 && (rows.empty() || rows.size() > kMostTreeLines); --breadth) {
    rows = {{styled(Style::bold, "Network"), styled(Style::dim, "Machines"),
             domains[0].group.devices > 0 ? styled(Style::dim, "Free") : ""}};
    add_tree_rows(domains, 0, "  ", breadth, rows);
  }
  print("\n");
  print_table("lrrl", rows);
}

}  // namespace

void draw_topology(const Json &topology) {
  const auto layouts = topology["layouts"].items(), machines = topology["machines"].items();
  const ClusterSummary summary = summarise_cluster(machines, layouts.size());
  const MachineGroup &all = summary.domains[0].group;
  print_wrapped(
      "", format("{}, {}{}{}", counted(all.machines, "machine"), counted(all.devices, "device"),
                 all.free < all.devices ? format(", {} free", format_count(all.free)) : "",
                 all.out_of_service > 0 ? format("; {} out of service", counted(all.out_of_service, "machine")) : ""));
  for (size_t i = 0; i < std::min(layouts.size(), kMostLayoutsShown); ++i) {
    const MachineGroup &group = summary.by_layout[i];
    const auto first =
        std::ranges::find(machines, static_cast<int64_t>(i), [](const Json &m) { return m["layout"].integer(); });
    if (first == machines.end()) continue;
    std::string heading = cut_to_width(group.names(), 40);
    if (group.machines > 2) heading += format(" ({})", counted(group.machines, "machine"));
    if ((*first)["instance"]) heading += "  " + (*first)["instance"].shown();
    // One machine's table shows what is taken; that of several cannot.
    if (group.free < group.devices && (group.machines > 1 || group.out_of_service > 0)) {
      heading += group.out_of_service == group.machines
                     ? ": out of service"
                     : format(": {} of {} free", format_count(group.free), format_count(group.devices));
    }
    if (group.devices == 0) heading += ": no device listed";
    print("\n{}\n", styled(Style::bold, cut_to_width(heading, kScreenWidth)));
    if (group.devices > 0) draw_layout(layouts[i], group.machines == 1 ? *first : Json());
  }
  if (layouts.size() > kMostLayoutsShown) {
    print("\n{} more kinds of machine; --json lists all\n", layouts.size() - kMostLayoutsShown);
  }
  if (summary.domains.size() > 1) draw_network(summary.domains);
}

}  // namespace cli
