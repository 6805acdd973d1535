#include "launch/inputs.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "launch/families.hpp"
#include "launch/job.hpp"
#include "select/runtime.hpp"
#include "select/visibility.hpp"
#include "topology/partitions.hpp"

namespace accelplan {
namespace {

// As each maker's device plugin names it.
constexpr std::pair<Runtime, std::string_view> kKubernetesResources[] = {
    {Runtime::cuda, "nvidia.com/gpu"},   {Runtime::rocm, "amd.com/gpu"},   {Runtime::neuron, "aws.amazon.com/neuron"},
    {Runtime::gaudi, "habana.ai/gaudi"}, {Runtime::tpu, "google.com/tpu"},
};

struct CardLabel {
  std::string_view label, platform;
  bool is_for_gpus;
};

constexpr CardLabel kCardLabels[] = {
    {"nvidia.com/gpu.product", "k8s-gpu-product", true},
    {"amd.com/gpu.product-name", "rocm", true},
    {"cloud.google.com/gke-accelerator", "gcp", true},
    {"cloud.google.com/gke-tpu-accelerator", "gcp", false},
    {"karpenter.k8s.aws/instance-gpu-name", "karpenter", true},
    {"karpenter.k8s.aws/instance-accelerator-name", "karpenter", false},
};

NamedTexts visibility_of(const Topology &topology, std::span<const int64_t> devices, std::optional<int32_t> slice,
                         std::span<const std::string> inherited) {
  NamedTexts variables;
  // Left to itself, CUDA puts the fastest of unlike cards first.
  const Layout &layout = topology.layout_of(topology.machine_of(devices.front()));
  const bool may_reorder = runtime_of(layout) == Runtime::cuda && has_unlike_cards(layout);
  if (shows_without_variables(topology, devices) && !slice && !may_reorder) return variables;
  try {
    variables = child_environment(topology, devices, inherited, slice);
  } catch (const Error &error) {
    // Such as three TPU chips, which no variable can show: whoever grants the devices makes them visible.
    if (error.reason() != std::string_view("visibility")) throw;
  }
  // A card's index stands for its first slice only, so the user must supply another's UUID.
  if (slice.value_or(0) > 0 && !variables.empty() && !variables.front().second.starts_with("MIG-")) {
    variables.front().second = format("{}{}", kSlicePlaceholder, *slice);
  }
  return variables;
}

void add_label(std::vector<NodeLabel> &labels, std::string_view label, std::string_view name) {
  const std::string value = join(split_words(name), "_");
  if (!is_label_value(value)) return;
  if (labels.empty() || labels.back().label != label) labels.push_back({std::string(label), {}});
  labels.back().values.push_back(value);
}

void add_card_labels(std::vector<NodeLabel> &labels, const Catalog &catalog, const Accelerator &card, bool is_gpu) {
  std::vector<const PlatformName *> names;
  for (const PlatformName &name : catalog.contents().names) {
    if (!name.is_ambiguous && &catalog.accelerators()[name.accelerator_index] == &card) names.push_back(&name);
  }
  for (const auto &[label, platform, is_for_gpus] : kCardLabels) {
    for (const PlatformName *name : names) {
      if (is_for_gpus == is_gpu && name->platform == platform) add_label(labels, label, name->name);
    }
  }
}

// A cloud labels its nodes with their instance type. A site's own machines have no such label.
bool may_be_rented(const Instance &instance) {
  return instance.provider.empty() ||
         std::ranges::count(Catalog::built_in()->instances(), instance.provider, &Instance::provider) > 0;
}

void name_resources(LaunchHardware &hardware, const Topology &topology, int64_t id, const Instance *instance,
                    std::optional<int32_t> slice) {
  const Device &device = topology.device(id);
  const Accelerator *card = hardware.devices_differ ? nullptr : device.accelerator;
  Runtime runtime = runtime_of(topology.layout_of(topology.machine_of(id)));
  if (runtime == Runtime::mixed) runtime = is_from(device.card(), "AMD") ? Runtime::rocm : Runtime::cuda;
  const bool is_gpu = runtime == Runtime::cuda || runtime == Runtime::rocm;
  for (const auto &[owner, resource] : kKubernetesResources) {
    if (owner == runtime) hardware.kubernetes_resource = resource;
  }
  const char *gres_type = card != nullptr ? topology.catalog()->find_platform_name(*card, "slurm") : nullptr;
  if (is_gpu) hardware.slurm_resource = gres_type != nullptr ? format("gpu:{}", gres_type) : "gpu";

  const bool is_rented_slice = instance != nullptr && instance->device_fraction < 1;
  if (slice && !is_rented_slice) {
    const std::string &profile = device.slices[static_cast<size_t>(*slice)].profile;
    hardware.kubernetes_resource = "nvidia.com/mig-" + join(split(profile, '+'), ".");
    hardware.slurm_resource = "gpu:" + profile;
  }
  if (instance != nullptr && may_be_rented(*instance))
    add_label(hardware.node_labels, "node.kubernetes.io/instance-type", instance->id);
  if (card != nullptr && !is_rented_slice) add_card_labels(hardware.node_labels, *topology.catalog(), *card, is_gpu);
}

void share_instance(LaunchInputs &inputs, const Instance &instance) {
  LaunchHardware &hardware = inputs.hardware;
  if (instance.vcpus && instance.devices > 0) {
    hardware.cpus_per_machine = std::max<int64_t>(1, *instance.vcpus * hardware.devices_per_machine / instance.devices);
  }
  if (!hardware.takes_whole_instances || inputs.machine_count() == 1) return;
  hardware.efa_interfaces = instance.efa_interfaces;
  // Later generations turn it on by themselves.
  if (instance.efa_interfaces && instance.id.starts_with("p4d"))
    inputs.env.emplace(inputs.env.begin(), "FI_EFA_USE_DEVICE_RDMA", "1");
}

void write_hardware_members(JsonWriter &json, const LaunchHardware &hardware) {
  json.key("machines").array(hardware.machines, [&](const LaunchMachine &machine) {
    json.object([&] { write_named_texts(json.field("name", machine.name).key("visibility"), machine.visibility); });
  });
  json.field("machines_are_named", hardware.machines_are_named);
  json.field("takes_whole_instances", hardware.takes_whole_instances).field("devices_differ", hardware.devices_differ);
  json.field("devices_per_machine", hardware.devices_per_machine);
  json.field("workers_per_machine", hardware.workers_per_machine);
  json.field("cpus_per_machine", hardware.cpus_per_machine).field("efa_interfaces", hardware.efa_interfaces);
  json.key("kubernetes_resource").value_or_null(hardware.kubernetes_resource);
  json.key("slurm_resource").value_or_null(hardware.slurm_resource);
  json.key("slurm_partition").value_or_null(hardware.slurm_partition);
  json.key("node_labels").object([&] {
    for (const NodeLabel &each : hardware.node_labels) json.field(each.label, each.values);
  });
}

}  // namespace

LaunchInputs inputs_of(const PlanReport &plan) {
  const Topology &topology = plan.topology();
  const std::vector<int64_t> &rank_devices = plan.group.placement.devices;
  const std::optional<int32_t> slice = plan.group.slice;
  LaunchInputs inputs{plan.details.job, {}, plan.request.options.train ? nullptr : &engine_of(plan.engine)};
  if (inputs.engine != nullptr) add_family_settings(inputs, plan);
  inputs.role = server_role(plan.request.options);
  inputs.port = plan.port;
  LaunchHardware &hardware = inputs.hardware;
  if (topology.device_count() == 0) hardware.machines.push_back({topology.machines().front().name});
  if (rank_devices.empty()) return inputs;
  inputs.servers = plan.group.mesh.servers;
  const int64_t first = rank_devices.front();
  const Instance *instance = topology.machines()[static_cast<size_t>(topology.machine_of(first))].instance;
  for (auto rank = rank_devices.begin(); rank != rank_devices.end();) {
    const int64_t index = topology.machine_of(*rank), end_id = topology.first_device(index + 1);
    const Machine &machine = topology.machines()[static_cast<size_t>(index)];
    std::vector<int64_t> devices;
    for (; rank != rank_devices.end() && *rank >= topology.first_device(index) && *rank < end_id; ++rank) {
      if (devices.empty() || devices.back() != *rank) devices.push_back(*rank);
      hardware.devices_differ |= topology.device(*rank).card() != topology.device(first).card();
    }
    hardware.machines.push_back({machine.name, visibility_of(topology, devices, slice, plan.request.options.env)});
    hardware.machines_are_named |= topology.machines().size() > 1 && machine.name != default_machine_name(index);
    hardware.devices_per_machine = std::ssize(devices);
    if (machine.instance != instance) instance = nullptr;
  }
  hardware.workers_per_machine = std::ssize(rank_devices) / std::ssize(hardware.machines);
  hardware.takes_whole_instances = instance != nullptr && instance->devices == hardware.devices_per_machine && !slice;
  name_resources(hardware, topology, first, instance, slice);
  hardware.slurm_partition = partition_holding(topology, rank_devices);
  if (instance != nullptr) share_instance(inputs, *instance);
  return inputs;
}

void write_launch_fields(JsonWriter &json, const LaunchInputs &inputs, bool fits) {
  json.key("processes").array([&] {
    if (!fits) return;
    for (const Process &process : processes_of(make_job(inputs, {}, {}, inputs.host))) write_process(json, process);
  });
  json.key("launch_inputs").object([&] {
    write_hardware_members(json, inputs.hardware);
    json.key("model").value_or_null(inputs.model).key("revision").value_or_null(inputs.revision);
    json.key("checkpoint_format").value_or_null(inputs.checkpoint_format).key("host").value_or_null(inputs.host);
    write_named_texts(json.field("arguments", inputs.arguments).key("env"), inputs.env);
    json.field("parser_arguments", inputs.parser_arguments).field("needs_remote_code", inputs.needs_remote_code);
    json.field("servers", inputs.servers).key("role").value_or_null(inputs.role ? name_of(*inputs.role) : "");
    if (inputs.port) json.field("port", inputs.port);
  });
}

}  // namespace accelplan
