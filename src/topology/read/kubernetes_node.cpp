// A node's devices and its place in the network, from its labels and resources.
#include "topology/read/kubernetes_node.hpp"

#include <algorithm>

#include "base/checked.hpp"
#include "base/text.hpp"
#include "topology/read/card_shares.hpp"
#include "topology/read/cards.hpp"
#include "topology/read/fields.hpp"

namespace accelplan {
namespace {

using Labels = KubernetesNode::Table;

struct DeviceResource {
  std::string_view name;
  DeviceType type;
  std::string_view vendor;  // where the type does not tell
};

constexpr DeviceResource kDeviceResources[] = {
    {"nvidia.com/gpu", DeviceType::gpu},
    {"nvidia.com/gpu.shared", DeviceType::gpu},
    {"amd.com/gpu", DeviceType::gpu, "AMD"},
    {"gpu.intel.com/i915", DeviceType::gpu, "Intel"},
    {"gpu.intel.com/xe", DeviceType::gpu, "Intel"},
    {"metax-tech.com/gpu", DeviceType::gpu},
    {"aws.amazon.com/neuron", DeviceType::npu},
    {"aws.amazon.com/neurondevice", DeviceType::npu},
    {"huawei.com/Ascend910", DeviceType::npu},
    {"huawei.com/Ascend310P", DeviceType::npu},
    {"habana.ai/gaudi", DeviceType::hpu},
    {"google.com/tpu", DeviceType::tpu},
};

// What gives away another resource as devices, or as shares of them.
constexpr std::string_view kDeviceWords[] = {"gpu",    "npu", "tpu",  "xpu",    "dcu",         "mlu",
                                             "ascend", "gcu", "cuda", "neuron", "nvidia.com/", "amd.com/"};

// Labels that name the card, and the platform whose names each uses.
constexpr std::pair<std::string_view, std::string_view> kProductLabels[] = {
    {"nvidia.com/gpu.product", "k8s-gpu-product"},        {"amd.com/gpu.product-name", "rocm"},
    {"cloud.google.com/gke-accelerator", "gcp"},          {"cloud.google.com/gke-tpu-accelerator", "gcp"},
    {"karpenter.k8s.aws/instance-gpu-name", "karpenter"}, {"karpenter.k8s.aws/instance-accelerator-name", "karpenter"},
    {"eks.amazonaws.com/instance-gpu-name", "karpenter"},
};

struct NetworkLabels {
  std::string_view prefix, tiers;  // outermost first
};

// The first scheme that a node has gives its path.
constexpr NetworkLabels kNetworkLabels[] = {
    {"fabric.topograph.run/tier-", "7 6 5 4 3 2 1 0"},
    {"network.topology.nvidia.com/", "datacenter core spine block leaf accelerator"},
    {"topology.k8s.aws/network-node-layer-", "1 2 3 4 5"},
    {"cloud.google.com/gce-topology-", "block subblock"},
    {"oci.oraclecloud.com/rdma.", "hpc_island_id network_block_id local_block_id"},
    {"cloud.provider.com/topology-", "block rack"},
    {"topology.kubernetes.io/", "zone"},
};

// The value of the first of these keys that is there.
std::string_view first_of(const Labels &table, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const auto found = table.find(key); found != table.end()) return found->second;
  }
  return {};
}

std::optional<int64_t> count_of(const KubernetesNode &node, const Labels &table,
                                std::initializer_list<std::string_view> keys) {
  const std::string_view text = first_of(table, keys);
  if (text.empty()) return std::nullopt;
  // A quantity is printed in its shortest form: 2000 is "2k".
  const auto count = parse_index(text.ends_with('k') ? text.substr(0, text.size() - 1) : text);
  if (!count) fail_at(node.where, Status::parse, "syntax", "{} must be a count, not {}", *keys.begin(), quote(text));
  return int64_t{*count} * (text.ends_with('k') ? 1000 : 1);
}

std::vector<std::string> network_path(const Labels &labels) {
  std::vector<std::string> path;
  for (const auto &[prefix, tiers] : kNetworkLabels) {
    const auto near = labels.lower_bound(prefix);
    if (near == labels.end() || !near->first.starts_with(prefix)) continue;
    for (const std::string_view tier : split_words(tiers)) {
      if (const auto name = first_of(labels, {format("{}{}", prefix, tier)}); !name.empty()) path.emplace_back(name);
    }
    if (!path.empty()) break;
  }
  // An NVLink domain that spans machines.
  const std::string_view clique = first_of(labels, {"nvidia.com/gpu.clique"});
  if (!clique.empty() && (path.empty() || path.back() != clique)) path.emplace_back(clique);
  return path;
}

struct NodeCards {
  DeviceView card;
  std::string_view resource;
  std::string_view single_profile;  // when all are cut alike, and the counts are of slices
  int64_t replicas = 1;
  bool are_listed = false;  // one by one, and not just counted
};

void name_card(const Catalog &catalog, const KubernetesNode &node, const Instance *instance, NodeCards &cards) {
  constexpr std::string_view kShared = "-SHARED", kMig = "-MIG-";
  DeviceView &card = cards.card;
  cards.single_profile = first_of(node.labels, {"cloud.google.com/gke-gpu-partition-size"});
  for (const auto &[label, platform] : kProductLabels) {
    std::string_view product = first_of(node.labels, {label});
    if (product.empty()) continue;
    if (product.ends_with(kShared)) product.remove_suffix(kShared.size());
    if (const size_t mig = product.find(kMig); mig != std::string_view::npos) {
      if (!product.ends_with("INVALID")) cards.single_profile = product.substr(mig + kMig.size());
      product = product.substr(0, mig);
    }
    card.product = product;
    identify_card(catalog, card, platform,
                  {kAmdVendor, parse_hex(first_of(node.labels, {"amd.com/gpu.device-id"})).value_or(0)});
    break;
  }
  if (card.accelerator == nullptr && instance != nullptr) card.accelerator = instance->accelerator;
  const auto memory = first_of(node.labels, {"nvidia.com/gpu.memory", "karpenter.k8s.aws/instance-gpu-memory"});
  const bool is_of_driver = node.labels.contains("nvidia.com/gpu.memory");
  if (cards.single_profile.empty() && (is_of_driver || card.accelerator == nullptr)) {
    card.memory_bytes = parse_memory(memory, kMiB);
    if (card.memory_bytes == 0) card.memory_bytes.reset();
  }
}

NodeCards cards_of_node(const Catalog &catalog, const KubernetesNode &node, const Instance *instance) {
  NodeCards cards;
  std::string_view maker;
  for (const auto &[resource, type, vendor] : kDeviceResources) {
    if (count_of(node, node.capacity, {resource}).value_or(0) == 0) continue;
    cards.resource = resource;
    cards.card.type = type;
    maker = vendor;
    break;
  }
  name_card(catalog, node, instance, cards);
  if (cards.card.vendor.empty()) cards.card.vendor = maker;
  const std::string_view major = first_of(node.labels, {"nvidia.com/gpu.compute.major"});
  const std::string capability = format("{}.{}", major, first_of(node.labels, {"nvidia.com/gpu.compute.minor"}));
  if (compute_capability_of(capability)) cards.card.target = capability;
  const auto replicas =
      count_of(node, node.labels, {"nvidia.com/gpu.replicas", "cloud.google.com/gke-max-shared-clients-per-gpu"});
  cards.replicas = std::max<int64_t>(1, replicas.value_or(1));
  return cards;
}

// The "mixed" strategy gives each profile its own labels and resource: nvidia.com/mig-1g.10gb.
std::vector<SliceView> mixed_slices(const KubernetesNode &node) {
  constexpr std::string_view kPrefix = "nvidia.com/mig-", kCount = ".count";
  std::vector<SliceView> slices;
  for (const Labels *table : {&node.labels, &node.capacity}) {
    if (!slices.empty()) break;
    for (auto entry = table->lower_bound(kPrefix); entry != table->end() && entry->first.starts_with(kPrefix);
         ++entry) {
      std::string_view resource = entry->first;
      if (table == &node.labels && !resource.ends_with(kCount)) continue;
      if (table == &node.labels) resource.remove_suffix(kCount.size());
      const int64_t count = count_of(node, *table, {entry->first}).value_or(0);
      check_device_count(std::ssize(slices) + count, node.where);
      std::string profile(resource.substr(kPrefix.size(), 32));
      if (const size_t extra = profile.find("gb."); extra != std::string::npos) profile[extra + 2] = '+';
      const auto memory = parse_memory(first_of(node.labels, {format("{}.memory", resource)}), kMiB);
      slices.insert(slices.end(), count, {profile, {}, memory > 0 ? memory : std::nullopt});
    }
  }
  return slices;
}

std::vector<DeviceView> node_devices(const KubernetesNode &node, NodeCards &cards, const Instance *instance) {
  const auto capacity = count_of(node, node.capacity, {cards.resource});
  auto labelled = count_of(node, node.labels, {"nvidia.com/gpu.count"});
  if (labelled == 0) labelled.reset();
  // Intel's plugin may offer each card many times, and lists them as "card0.card1".
  if (const auto listed = first_of(node.labels, {"gpu.intel.com/cards"});
      !listed.empty() && cards.resource.starts_with("gpu.intel.com/") &&
      !node.labels.contains("gpu.intel.com/cards2")) {
    labelled = std::ranges::count(listed, '.') + 1;
  }
  if (!cards.single_profile.empty()) {
    const int64_t count = labelled.value_or(capacity.value_or(0) / cards.replicas);
    check_device_count(count, node.where);
    const auto memory = parse_memory(first_of(node.labels, {"nvidia.com/gpu.memory"}), kMiB);
    const SliceView slice{std::string(cards.single_profile.substr(0, 32)), {}, memory > 0 ? memory : std::nullopt};
    return cards_of_slices(cards.card, std::vector(count, slice));
  }
  std::vector<SliceView> slices = mixed_slices(node);
  if (!labelled && instance != nullptr && slices.empty() &&
      capacity.value_or(0) % std::max(instance->devices, 1) == 0) {
    labelled = instance->devices;
  }
  // Time slicing multiplies the capacity, whether or not a label says so.
  if (labelled && capacity > labelled) cards.replicas = std::max(cards.replicas, *capacity / *labelled);
  const int64_t offered = capacity.value_or(0) / cards.replicas;
  const int64_t total = labelled   ? *labelled
                        : capacity ? offered
                                   : count_of(node, node.labels, {"karpenter.k8s.aws/instance-gpu-count"}).value_or(0);
  check_device_count(total, node.where);
  if (slices.empty()) return {static_cast<size_t>(total), cards.card};
  const int64_t sliced =
      labelled && !node.capacity.empty() ? std::min<int64_t>(total - offered, std::ssize(slices)) : 0;
  std::vector<DeviceView> devices = cards_of_slices(cards.card, std::move(slices), sliced);
  const int64_t whole = labelled ? total - std::ssize(devices) : offered;
  devices.insert(devices.end(), std::max<int64_t>(whole, 0), cards.card);
  return devices;
}

// The cards behind the shares that the node offers. None when it has no such plugin.
std::vector<DeviceView> shared_devices(const Catalog &catalog, const KubernetesNode &node, NodeCards &cards) {
  const auto *key = std::ranges::find_if(kCardRegisters, [&](auto each) { return node.annotations.contains(each); });
  if (key == std::end(kCardRegisters)) return {};
  SharedCards shared = read_card_register(catalog, node.annotations.at(*key), node.where);
  if (shared.cards.empty()) return {};
  cards.replicas = shared.shares_of_each;
  if (shared.is_cut_short) {
    const int64_t count =
        count_of(node, node.capacity, {"volcano.sh/vgpu-number", "nvidia.com/gpu"}).value_or(0) / cards.replicas;
    check_device_count(count, node.where);
    shared.cards = std::vector(count, shared.cards.front());
  }
  for (DeviceView &card : shared.cards) {
    if (card.accelerator == nullptr) card.target = cards.card.target;
    if (card.accelerator == nullptr) card.accelerator = cards.card.accelerator;
    card.allocated = !card.uuid.empty() &&
                     std::ranges::any_of(node.held_shares, [&](auto held) { return contains(held, card.uuid); });
  }
  return std::move(shared.cards);
}

// Whole cards that pods hold, or that the plugin does not offer because they are unhealthy.
int64_t cards_not_free(const KubernetesNode &node, const NodeCards &cards, int64_t whole) {
  // Devices that no plugin offers are not counted there.
  if (node.allocatable.empty() || (cards.resource.empty() && cards.are_listed)) return 0;
  const auto requested = node.requested.find(cards.resource);
  const int64_t free = count_of(node, node.allocatable, {cards.resource}).value_or(0) -
                       (requested != node.requested.end() ? requested->second : 0);
  return std::clamp<int64_t>(whole - free / cards.replicas, 0, whole);
}

void warn_of_node(View &view, std::string_view message) {
  std::string warning = format("{}: {}", view.source, message);
  if (std::ranges::find(view.warnings, warning) == view.warnings.end()) view.warnings.push_back(std::move(warning));
}

std::string_view domain_of(std::string_view name) { return name.substr(0, name.find('/')); }

// Our pods tolerate only the taint that is named after their devices, and only where it would not evict them.
std::string_view barring_taint(const KubernetesNode &node, const NodeCards &cards) {
  for (const auto &[key, effect] : node.taints) {
    const bool is_of_devices = std::ranges::count(kDeviceResources, key, &DeviceResource::name) > 0 &&
                               (cards.resource.empty() || domain_of(key) == domain_of(cards.resource));
    if (effect == "NoExecute" || (effect == "NoSchedule" && !is_of_devices)) return key;
  }
  return {};
}

void warn_of_unread_resources(const KubernetesNode &node, const NodeCards &cards, bool has_devices, View &view) {
  for (const auto &[resource, count] : node.capacity) {
    if (count == "0" || (has_devices && (cards.resource.empty() || domain_of(resource) == domain_of(cards.resource))))
      continue;
    const std::string name = to_lower(resource);
    if (std::ranges::any_of(kDeviceWords, [&](std::string_view word) { return contains(name, word); })) {
      warn_of_node(view, format("the resource {} is not read, so its devices are left out", quote(resource)));
    }
  }
}

void mark_not_free(const KubernetesNode &node, const NodeCards &cards, std::span<DeviceView> whole, View &view) {
  const auto is_free = [](const DeviceView &device) { return !device.allocated && device.fault.empty(); };
  const int64_t free = std::ranges::count_if(whole, is_free);
  int64_t unplaced = cards_not_free(node, cards, std::ssize(whole)) - (std::ssize(whole) - free);
  if (unplaced > 0 && unplaced < free) {
    warn_of_node(view, "Kubernetes says how many devices are not free but not which, so the first ones are assumed");
  }
  std::vector<Tenancy *> guesses;
  for (DeviceView &device : whole) {
    if (!is_free(device) || unplaced-- <= 0) continue;
    device.allocated = device.tenancy.is_guess = true;
    guesses.push_back(&device.tenancy);
  }
  // Under time slicing a card is several shares, and pods fill one card after another.
  int64_t first_share = 0;
  for (const auto &[tenant, requested] : node.pods) {
    const auto shares = requested.find(cards.resource);
    if (shares == requested.end() || shares->second == 0) continue;
    const int64_t end =
        std::min(ceil_div(first_share + shares->second, cards.replicas), static_cast<int64_t>(guesses.size()));
    for (int64_t card = first_share / cards.replicas; card < end; ++card) guesses[card]->tenants.push_back(tenant);
    first_share += shares->second;
  }
}

}  // namespace

void add_kubernetes_node(const Catalog &catalog, const KubernetesNode &node, ExpansionBudget &budget, View &view) {
  const Instance *instance = catalog.find_instance(
      first_of(node.labels, {"node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"}));
  NodeCards cards = cards_of_node(catalog, node, instance);
  cards.card.product.resize(std::min<size_t>(cards.card.product.size(), 63));  // the longest that a label may be
  std::vector<DeviceView> devices = node.published.empty() ? shared_devices(catalog, node, cards) : node.published;
  cards.are_listed = !devices.empty();
  if (!cards.are_listed) devices = node_devices(node, cards, instance);
  budget.spend_devices(std::ssize(devices), node.where);
  warn_of_unread_resources(node, cards, !devices.empty(), view);

  const auto whole = std::ranges::find_if(devices, [](const DeviceView &d) { return d.slices.empty(); });
  mark_not_free(node, cards, {whole, devices.end()}, view);
  if (!cards.are_listed && whole != devices.begin() && cards.single_profile.empty() && devices.size() > 1) {
    warn_of_node(view, "Kubernetes does not say which card has which MIG slice; they are spread evenly");
  }
  const std::string_view taint = barring_taint(node, cards);
  if (!taint.empty() && node.schedulable && !devices.empty()) {
    warn_of_node(view, format("nodes with the taint {} are not free, since our pods do not tolerate it", quote(taint)));
  }
  const bool is_instance = instance != nullptr && instance->devices == std::ssize(devices) &&
                           instance->accelerator == cards.card.accelerator;
  view.machines.push_back(
      {.name = std::string(node.name.empty() ? first_of(node.labels, {"kubernetes.io/hostname"}) : node.name),
       .path = network_path(node.labels),
       .instance = is_instance ? instance : nullptr,
       .schedulable = node.schedulable && taint.empty(),
       .devices = std::move(devices)});
}

}  // namespace accelplan
