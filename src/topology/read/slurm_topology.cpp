// topology.conf, topology.yaml and `scontrol show topology`: switches, blocks or rings, and the machines in them.
#include <algorithm>
#include <deque>
#include <unordered_map>

#include "base/name_numbers.hpp"
#include "base/text.hpp"
#include "topology/read/formats.hpp"
#include "topology/read/host_list.hpp"
#include "topology/read/slurm.hpp"

namespace accelplan {
namespace {

struct Domain {
  std::string_view name, nodes, children;
  Location where;
  std::optional<size_t> parent;
};

// In a fat tree a switch has several parents, all as near; the first stands for them.
void link_domains(std::vector<Domain> &domains) {
  std::unordered_map<std::string_view, size_t> by_name;
  for (const Domain &domain : domains) {
    if (domain.name.empty()) fail_at(domain.where, Status::parse, "syntax", "this switch or block has no name");
    if (!by_name.emplace(domain.name, by_name.size()).second) {
      fail_at(domain.where, Status::parse, "syntax", "{} is defined twice", quote(domain.name));
    }
  }
  ExpansionBudget budget;
  for (size_t i = 0; i < domains.size(); ++i) {
    for (const std::string &name : expand_host_list(domains[i].children, budget, domains[i].where)) {
      const auto child = by_name.find(name);
      if (child == by_name.end()) {
        fail_at(domains[i].where, Status::parse, "syntax", "the switch {} is not defined", quote(name));
      }
      if (!domains[child->second].parent) domains[child->second].parent = i;
    }
  }
}

std::vector<std::string_view> path_of(const std::vector<Domain> &domains, size_t leaf) {
  std::vector<size_t> chain;
  for (std::optional<size_t> at = leaf; at; at = domains[*at].parent) {
    if (std::ranges::find(chain, *at) != chain.end()) {
      fail_at(domains[*at].where, Status::parse, "cycle", "the switch {} is below itself", quote(domains[*at].name));
    }
    if (std::ssize(chain) == limits::kNesting) {
      fail_at(domains[leaf].where, Status::limit, "too_deep", "a network may have at most {} levels", limits::kNesting);
    }
    chain.push_back(*at);
  }
  std::vector<std::string_view> path;
  for (auto at = chain.rbegin(); at != chain.rend(); ++at) path.push_back(domains[*at].name);
  return path;
}

void add_domains(std::vector<Domain> domains, Location where, View &view) {
  link_domains(domains);
  // scontrol also lists, for an upper switch, every machine below it.
  std::vector<std::pair<size_t, std::vector<std::string_view>>> leaves;
  ExpansionBudget whole_file, budget;
  int64_t machines = 0;
  for (size_t i = 0; i < domains.size(); ++i) {
    auto path = path_of(domains, i);
    if (!domains[i].children.empty()) continue;
    const int64_t count = count_host_list(domains[i].nodes, domains[i].where);
    whole_file.spend_machines(count, domains[i].where);
    machines += count;
    for (const std::string_view name : path)
      whole_file.spend_text(count * (std::ssize(name) + ExpansionBudget::kPerName), domains[i].where);
    leaves.emplace_back(i, std::move(path));
  }
  view.machines.reserve(machines);  // so the names that `seen` holds stay in place
  NameNumbers seen(machines);
  for (const auto &[i, path] : leaves) {
    for (std::string &name : expand_host_list(domains[i].nodes, budget, domains[i].where)) {
      view.machines.push_back({std::move(name), {path.begin(), path.end()}});
      if (!seen.add(view.machines.back().name)) view.machines.pop_back();
    }
  }
  if (view.machines.empty()) fail_at(where, Status::parse, "no_devices", "the topology names no machine");
}

// Slurm takes the first that is marked as the default, or else the first.
Node default_topology(Node root) {
  if (root.list().size() == 0) root.fail_expected("a list of topologies");
  for (const Node topology : root) {
    if (topology["cluster_default"].boolean_or(false)) return topology;
  }
  return *root.begin();
}

}  // namespace

void read_slurm_topology(Paste &paste, SlurmRecords records) {
  std::vector<Domain> domains;
  for (const SlurmRecord &record : records) {
    if (record.has("PlacementDims")) continue;  // more about a torus
    if (!record.has("Nodes") && !record.has("Switches") && record.has("SwitchName")) {
      paste.refuse(record.line, "a switch needs Nodes= or Switches=");
    }
    domains.push_back({record.settings[0].second, record["Nodes"], record["Switches"], paste.at(record.line)});
  }
  add_domains(std::move(domains), paste.at(records[0].line), paste.add_view(records[0].line));
}

void read_slurm_yaml(const Catalog & /*catalog*/, Node root, View &view) {
  struct Plugin {
    std::string_view key, list, name;
  };
  constexpr Plugin kPlugins[] = {{"tree", "switches", "switch"},
                                 {"block", "blocks", "block"},
                                 {"ring", "rings", "ring"},
                                 {"torus3d", "toruses", "name"}};
  const Node topology = default_topology(root);
  std::vector<Domain> domains;
  std::deque<std::string> host_lists;
  for (const Plugin &plugin : kPlugins) {
    for (const Node item : topology[plugin.key][plugin.list].list()) {
      std::string &nodes = host_lists.emplace_back(item["nodes"].text_or(""));
      for (const Node region : item["regions"].list()) nodes.append(",").append(region["nodes"].text_or(""));
      domains.push_back({item[plugin.name].text(), nodes, item["children"].text_or(""), item.location()});
    }
  }
  add_domains(std::move(domains), topology.location(), view);
}

}  // namespace accelplan
