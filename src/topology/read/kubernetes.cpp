// `kubectl get nodes` as JSON or YAML or with --show-labels, `kubectl describe nodes`, and a bare map of labels.
#include <algorithm>

#include "base/text.hpp"
#include "topology/read/card_shares.hpp"
#include "topology/read/fields.hpp"
#include "topology/read/formats.hpp"
#include "topology/read/kubernetes_node.hpp"
#include "topology/read/resource_slices.hpp"
#include "topology/read/tenants.hpp"

namespace accelplan {
namespace {

using Requests = KubernetesNode::Requests;

struct PodsOfNode {
  Requests requested;
  std::vector<KubernetesNode::Pod> pods;
  std::vector<std::string_view> held_shares;
};

KubernetesNode::Table table_of(Node object) {
  KubernetesNode::Table table;
  for (const Node member : object.object()) {
    if (member && !member.is(NodeKind::object) && !member.is(NodeKind::list))
      table.emplace(member.key(), member.text());
  }
  return table;
}

// Kubernetes taints a node for each of these. A pod that asks for any CPU or memory tolerates MemoryPressure.
bool keeps_pods_off(std::string_view condition, std::string_view status) {
  const bool holds = equal_ignoring_case(status, "True");
  if (condition == "Ready") return !holds;
  return holds && (condition == "DiskPressure" || condition == "PIDPressure" || condition == "NetworkUnavailable");
}

KubernetesNode node_of(Node item) {
  if (!item["metadata"]) return {.where = item.location(), .labels = table_of(item["labels"] ? item["labels"] : item)};
  KubernetesNode node{.name = item["metadata"]["name"].text_or(""),
                      .where = item.location(),
                      .labels = table_of(item["metadata"]["labels"]),
                      .annotations = table_of(item["metadata"]["annotations"]),
                      .capacity = table_of(item["status"]["capacity"]),
                      .allocatable = table_of(item["status"]["allocatable"]),
                      .schedulable = !item["spec"]["unschedulable"].boolean_or(false)};
  for (const Node taint : item["spec"]["taints"].list()) {
    node.taints.push_back({taint["key"].text_or(""), taint["effect"].text_or("")});
  }
  for (const Node condition : item["status"]["conditions"].list()) {
    node.schedulable &= !keeps_pods_off(condition["type"].text_or(""), condition["status"].text_or(""));
  }
  return node;
}

bool is_node_label(const KubernetesNode::Table::value_type &label) {
  return contains(label.first, "kubernetes.io/") || label.first.starts_with("nvidia.com/gpu.");
}

// Objects are told by what they hold as well as by their kind, which the API's own lists leave out.
bool is_pod_object(Node item) {
  return item["kind"].text_or("") == "Pod" || (item["spec"]["containers"] && item["spec"]["nodeName"]);
}

bool is_node_object(Node item) {
  if (is_pod_object(item) || is_dra_object(item)) return false;
  return equal_ignoring_case(trim(item["kind"].text_or("Node")), "Node") || item["status"]["allocatable"] ||
         item["metadata"]["labels"]["nvidia.com/gpu.count"];
}

// A device's limit is also its request. A pod holds the most that it ever needs at once: init containers run one at a
// time, beside the sidecars that started before them.
void add_pod(Node pod, std::map<std::string_view, PodsOfNode> &by_node) {
  const std::string_view phase = pod["status"]["phase"].text_or("");
  if (phase == "Succeeded" || phase == "Failed") return;
  Requests running, peak;
  for (const std::string_view list : {"initContainers", "containers"}) {
    for (const Node container : pod["spec"][list].list()) {
      const bool keeps_running = list == "containers" || container["restartPolicy"].text_or("") == "Always";
      for (const auto &[resource, count] : table_of(container["resources"]["limits"])) {
        const int64_t needed = running[resource] + parse_index(count).value_or(0);
        peak[resource] = std::max(peak[resource], needed);
        if (keeps_running) running[resource] = needed;
      }
    }
  }
  PodsOfNode &pods = by_node[pod["spec"]["nodeName"].text_or("")];
  for (const auto &[resource, count] : peak) pods.requested[resource] += count;
  pods.pods.push_back({tenant_of(pod), std::move(peak)});
  if (const Node shares = pod["metadata"]["annotations"][kHeldShares]) pods.held_shares.push_back(shares.text());
}

void add_label(std::string_view text, KubernetesNode &node) {
  const size_t mark = text.find('=');
  if (mark != std::string_view::npos) node.labels.emplace(text.substr(0, mark), text.substr(mark + 1));
}

// "key=value:NoSchedule".
bool is_taint(std::string_view text) {
  return !contains(text, " ") && (text.ends_with("NoSchedule") || text.ends_with(":NoExecute"));
}

// A long value has the next line to itself.
void add_annotation(std::string_view text, KubernetesNode &node) {
  for (const std::string_view key : kCardRegisters) {
    const auto known = node.annotations.find(key);
    if (known != node.annotations.end() && known->second.empty() && contains(text, ",")) known->second = text;
    if (text.starts_with(key) && text.size() > key.size()) node.annotations[key] = trim(text.substr(key.size() + 1));
  }
}

// A section's heading starts with a capital, which no label or resource does; indentation may be lost.
void read_described_line(std::string_view text, std::string_view &section, KubernetesNode &node) {
  const size_t colon = text.find(':');
  if (colon != std::string_view::npos && !(section == "Taints" && is_taint(text)) && text[0] >= 'A' && text[0] <= 'Z' &&
      !contains(text.substr(0, colon), "  ") &&
      std::ranges::none_of(text.substr(0, colon), [](char c) { return is_digit(c) || c == '\t'; })) {
    section = text.substr(0, colon);
    text = trim(text.substr(colon + 1));
  }
  if (section == "Annotations") return add_annotation(text, node);
  if (section == "Taints" && is_taint(text)) {
    node.taints.push_back({text.substr(0, text.find_first_of("=:")), text.substr(text.rfind(':') + 1)});
  }
  const auto words = split_words(text);
  if (words.empty()) return;
  if (section == "Labels") add_label(words[0], node);
  if (section == "Unschedulable" && words[0] == "true") node.schedulable = false;
  if (words.size() < 2) return;
  if (section == "Conditions" && keeps_pods_off(words[0], words[1])) node.schedulable = false;
  if (section == "Allocated resources") node.requested[words[0]] = parse_index(words[1]).value_or(0);
  if ((section == "Capacity" || section == "Allocatable") && words[0].ends_with(':')) {
    (section == "Capacity" ? node.capacity : node.allocatable)
        .emplace(words[0].substr(0, words[0].size() - 1), words[1]);
  }
}

// Pods and other objects are described in the same manner, but have a namespace and no roles.
std::vector<KubernetesNode> described_nodes(const Paste &paste) {
  std::vector<KubernetesNode> nodes;
  KubernetesNode node;
  std::string_view section;
  bool is_node = false;
  for (size_t line = 0; line <= paste.lines.size(); ++line) {
    const std::string_view text = line < paste.lines.size() ? trim(paste.lines[line]) : "Name:";
    if (text.starts_with("Name:")) {
      if (is_node) nodes.push_back(std::move(node));
      node = {.name = trim(text.substr(5)), .where = paste.at(line)};
      section = {};
      is_node = false;
    } else if (!text.empty() && !node.name.empty()) {
      read_described_line(text, section, node);
      is_node |=
          section == "Roles" || section == "Capacity" || (section == "Labels" && contains(text, "nvidia.com/gpu."));
    }
  }
  return nodes;
}

// "NAME STATUS ROLES AGE VERSION LABELS".
void add_listed_nodes(const Paste &paste, std::vector<KubernetesNode> &nodes) {
  bool in_list = false;
  for (size_t line = 0; line < paste.lines.size(); ++line) {
    const std::string_view text = trim(paste.lines[line]);
    if (text.starts_with("NAME") && text.ends_with("LABELS") && contains(text, "ROLES")) {
      in_list = true;
    } else if (in_list && !text.empty()) {
      const auto words = split_words(text);
      in_list = words.size() > 2 && contains(words.back(), "kubernetes.io/");
      if (!in_list) continue;
      nodes.push_back({.name = words[0], .where = paste.at(line), .schedulable = words[1] == "Ready"});
      for (const std::string_view label : split(words.back(), ',')) add_label(label, nodes.back());
    }
  }
}

// One node's labels as grep leaves them, a line each: key=value, or "key": "value".
void add_loose_labels(const Paste &paste, std::vector<KubernetesNode> &nodes) {
  const auto bare = [](std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\""), text.size()));
    return text.substr(0, text.find_first_of(" \t\","));
  };
  KubernetesNode node;
  std::optional<size_t> repeated;
  for (size_t line = 0; line < paste.lines.size(); ++line) {
    const std::string_view text = paste.lines[line];
    const size_t mark = text.find_first_of("=:");
    if (mark == std::string_view::npos || !contains(text.substr(0, mark), "/")) continue;
    const std::string_view key = bare(text.substr(0, mark));
    const bool is_new = node.labels.emplace(key, bare(text.substr(mark + 1))).second;
    if (key == "nvidia.com/gpu.count") node.where = paste.at(line);
    if (key == "nvidia.com/gpu.count" && !is_new) repeated = line;
  }
  if (repeated) paste.refuse(*repeated, "these labels are of several nodes; use kubectl get nodes -o json");
  if (node.where.line > 0) nodes.push_back(std::move(node));
}

}  // namespace

void read_kubernetes(const Catalog &catalog, Node root, View &view) {
  ExpansionBudget budget;
  std::vector<Node> items;
  if (const Node list = root.is(NodeKind::list) ? root : root["items"]) {
    for (const Node item : list.list()) items.push_back(item);
  } else {
    items.push_back(root);
  }
  auto published = read_resource_slices(catalog, items, view);
  std::map<std::string_view, PodsOfNode> pods;
  for (const Node item : items) {
    if (is_pod_object(item)) add_pod(item, pods);
  }
  for (const Node item : items) {
    if (!is_node_object(item)) continue;
    KubernetesNode node = node_of(item);
    if (node.name.empty() && std::ranges::none_of(node.labels, is_node_label)) continue;
    if (const auto found = pods.find(node.name); found != pods.end()) {
      node.requested = found->second.requested;
      node.pods = found->second.pods;
      node.held_shares = found->second.held_shares;
    }
    if (auto cards = published.extract(node.name)) node.published = std::move(cards.mapped());
    add_kubernetes_node(catalog, node, budget, view);
  }
  for (auto &[name, cards] : published) {
    add_kubernetes_node(catalog, {.name = name, .where = root.location(), .published = std::move(cards)}, budget, view);
  }
}

void read_kubernetes_text(Paste &paste) {
  std::vector<KubernetesNode> nodes = described_nodes(paste);
  if (nodes.empty()) add_listed_nodes(paste, nodes);
  if (nodes.empty() && paste.views.empty()) add_loose_labels(paste, nodes);
  if (nodes.empty()) return;
  View &view = paste.add_view(static_cast<size_t>(nodes[0].where.line - 1));
  ExpansionBudget budget;
  for (const KubernetesNode &node : nodes) add_kubernetes_node(paste.catalog, node, budget, view);
}

}  // namespace accelplan
