#include "targets.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <filesystem>
#include <fstream>

#include "checks.hpp"

namespace fuzz {
namespace {

using Input = std::string_view;
using Ids = std::array<int64_t, 64>;

// A few bytes may rightly describe millions of devices. Writing those out would only slow the search.
constexpr int64_t kMostDevicesUsed = 64;

template <typename T, typename Read, typename... Before>
auto from_bytes(void (*release)(T *), Read read, Input bytes, Before... before) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size follows.
  return make(release, read, before..., bytes.data(), std::ssize(bytes), "input");
}

auto topology_from(Input bytes, const accelplan_catalog *catalog = nullptr) {
  return from_bytes(accelplan_topology_free, accelplan_topology_from_buffer, bytes, catalog);
}

auto named_topology(const std::string &name) {
  return make(accelplan_topology_free, accelplan_topology_from_name, nullptr, name.c_str());
}

auto named_model(const std::string &name) {
  return make(accelplan_model_free, accelplan_model_from_name, name.c_str());
}

// Each line is "name=value".
auto options_from(Input lines) {
  auto options = make(accelplan_options_free, accelplan_options_create);
  for (const std::string &line : split(lines, "\n")) {
    const size_t equals = std::min(line.find('='), line.size());
    const std::string name = line.substr(0, equals), value = line.substr(std::min(equals + 1, line.size()));
    call(accelplan_options_set, options.get(), name.c_str(), value.c_str());
  }
  return options;
}

void try_launches(Input saved_plan, const accelplan_options *options, const Lines &arguments) {
  for (const char *target : {"shell", "slurm", "kubernetes", "docker", "compose", "ollama"}) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size follows.
    const auto launch = make(accelplan_launch_free, accelplan_launch_from_buffer, saved_plan.data(),
                             std::ssize(saved_plan), "input", target, arguments.data(), arguments.size(), options);
    if (launch) json_of(accelplan_launch_to_json, launch.get());
  }
}

// Returns the saved plan, or "".
std::string try_plan(const accelplan_model *model, const accelplan_topology *topology, Input options) {
  const auto plan = make(accelplan_plan_free, accelplan_plan_create, model, topology, options_from(options).get());
  if (!plan || accelplan_plan_nodes(plan.get()) > kMostDevicesUsed) return "";
  return json_of(accelplan_plan_to_json, plan.get());
}

void use_topology(const accelplan_topology *topology, const accelplan_catalog *catalog = nullptr) {
  if (topology == nullptr || accelplan_topology_machine_count(topology) > kMostDevicesUsed ||
      accelplan_topology_device_count(topology) > kMostDevicesUsed) {
    return;
  }
  const std::string saved = json_of(accelplan_topology_to_json, topology);
  require(topology_from(saved, catalog) != nullptr, "a saved topology opens", saved);
  json_of(accelplan_topology_place_to_json, topology, 2, -1, nullptr, nullptr, -1, nullptr, 0);
  json_of(accelplan_selection_to_json,
          make(accelplan_selection_free, accelplan_selection_create, topology, nullptr, nullptr, 0).get());
  static const auto model = named_model("qwen3-8b");
  try_plan(model.get(), topology, "");
}

void use_model(const accelplan_model *model, Input options) {
  if (model == nullptr) return;
  json_of(accelplan_model_to_json, model);
  static const auto topology = named_topology("p4d.24xlarge");
  try_plan(model, topology.get(), options);
}

void use_mesh(const accelplan_mesh *mesh, const std::string &axes) {
  if (mesh == nullptr || accelplan_mesh_size(mesh) > kMostDevicesUsed) return;
  const std::string saved = json_of(accelplan_mesh_to_json, mesh);
  const auto again = from_bytes(accelplan_mesh_free, accelplan_mesh_from_buffer, saved);
  require(again && accelplan_mesh_equal(mesh, again.get()) != 0, "a saved mesh opens as it was", saved);
  text_of(accelplan_mesh_to_text, mesh);
  const Lines lines(axes);
  json_of(accelplan_mesh_groups_to_json, mesh, lines.data(), lines.size());
  make(accelplan_mesh_free, accelplan_mesh_flatten, mesh, axes.c_str(), "flat");
  make(accelplan_mesh_free, accelplan_mesh_submesh, mesh, axes.c_str(), 0);
}

// Files to merge.
void fuzz_topology(Input input) {
  const auto builder = make(accelplan_topology_builder_free, accelplan_topology_builder_create, nullptr);
  for (const std::string &part : parts_of(input, 1)) {
    if (!call(accelplan_topology_builder_add_buffer, builder.get(), part.data(), std::ssize(part), "input")) return;
  }
  use_topology(make(accelplan_topology_free, accelplan_topology_builder_build, builder.get()).get());
}

// An overlay; a name to look up in it.
void fuzz_catalog(Input input) {
  const auto parts = parts_of(input, 2);
  const auto catalog = from_bytes(accelplan_catalog_free, accelplan_catalog_from_buffer, parts[0]);
  if (!catalog) return;
  json_of(accelplan_catalog_accelerator_to_json, catalog.get(), parts[1].c_str(), nullptr);
  json_of(accelplan_catalog_instance_to_json, catalog.get(), parts[1].c_str());
  use_topology(make(accelplan_topology_free, accelplan_topology_from_name, catalog.get(), parts[1].c_str()).get(),
               catalog.get());
}

// A name of hardware; a platform or a size.
void fuzz_hardware_name(Input input) {
  const auto parts = parts_of(input, 2);
  json_of(accelplan_catalog_accelerator_to_json, nullptr, parts[0].c_str(),
          parts[1].empty() ? nullptr : parts[1].c_str());
  json_of(accelplan_catalog_instance_to_json, nullptr, parts[0].c_str());
  const auto topology = named_topology(parts[0]);
  use_topology(topology.get());
  use_topology(
      make(accelplan_topology_free, accelplan_topology_with_device_memory, topology.get(), parts[1].c_str()).get());
}

// A saved mesh; axes.
void fuzz_mesh(Input input) {
  const auto parts = parts_of(input, 2);
  use_mesh(from_bytes(accelplan_mesh_free, accelplan_mesh_from_buffer, parts[0]).get(), parts[1]);
}

// Sizes; axes; an order.
void fuzz_mesh_text(Input input) {
  const auto parts = parts_of(input, 3);
  const char *order = parts[2].empty() ? nullptr : parts[2].c_str();
  use_mesh(make(accelplan_mesh_free, accelplan_mesh_from_text, parts[0].c_str(), order).get(), parts[1]);
}

// A saved cluster; its topology.
void fuzz_cluster(Input input) {
  const auto parts = parts_of(input, 2);
  const auto topology = topology_from(parts[1]);
  if (!topology || accelplan_topology_machine_count(topology.get()) > kMostDevicesUsed) return;
  const auto cluster = from_bytes(accelplan_cluster_free, accelplan_cluster_from_buffer, parts[0], topology.get());
  if (!cluster) return;
  accelplan_bool done = 0;
  call(accelplan_cluster_claim, cluster.get(), "shared", 1, -1, 1 << 30, 1, nullptr, 0, &done);
  call(accelplan_cluster_claim, cluster.get(), "whole", 2, -1, -1, 0, nullptr, 0, &done);
  call(accelplan_cluster_remove_machine, cluster.get(), accelplan_topology_machine_name(topology.get(), 0), &done);
  call(accelplan_cluster_update_machines, cluster.get(), topology.get(), nullptr);
  const std::string saved = json_of(accelplan_cluster_to_json, cluster.get());
  require(from_bytes(accelplan_cluster_free, accelplan_cluster_from_buffer, saved, topology.get()) != nullptr,
          "a saved cluster opens", saved);
  call(accelplan_cluster_release, cluster.get(), "job", &done);
}

// A config.json; options; an hf_quant_config.json; an architecture; a safetensors header, without its length.
void fuzz_model(Input input) {
  auto parts = parts_of(input, 5);
  if (const uint64_t length = parts[4].size(); length > 0) {
    parts[4].insert(0, std::bit_cast<std::array<char, sizeof length>>(length).data(), sizeof length);
  }
  const auto builder = make(accelplan_model_builder_free, accelplan_model_builder_create);
  const auto add = [&](auto function, const std::string &part) {
    return part.empty() || call(function, builder.get(), part.data(), std::ssize(part), "input");
  };
  if (add(accelplan_model_builder_add_config, parts[0]) && add(accelplan_model_builder_add_quant_config, parts[2]) &&
      add(accelplan_model_builder_add_architecture, parts[3]) &&
      add(accelplan_model_builder_add_safetensors, parts[4])) {
    use_model(make(accelplan_model_free, accelplan_model_builder_build, builder.get()).get(), parts[1]);
  }
}

// An index of shards, which is read only from a file; the start of a shard; its name.
void fuzz_shards(Input input) {
  const auto parts = parts_of(input, 3);
  const auto builder = make(accelplan_model_builder_free, accelplan_model_builder_create);
  call(accelplan_model_builder_add_safetensors, builder.get(), parts[1].data(), std::ssize(parts[1]), parts[2].c_str());
  make(accelplan_model_free, accelplan_model_builder_build, builder.get());

  const auto folder = std::filesystem::temp_directory_path() / ("accelplan-fuzz-" + std::to_string(getpid()));
  std::filesystem::create_directory(folder);
  std::ofstream(folder / "model.safetensors.index.json") << parts[0];
  std::ofstream(folder / "model-00001-of-00001.safetensors") << parts[1];
  use_model(make(accelplan_model_free, accelplan_model_from_path, folder.c_str()).get(), "");
  std::filesystem::remove_all(folder);
}

// A config.pbtxt; values for its placeholders.
void fuzz_triton(Input input) {
  const auto parts = parts_of(input, 2);
  const Lines values(parts[1]);
  const auto config = make(accelplan_triton_config_free, accelplan_triton_config_from_buffer, parts[0].data(),
                           std::ssize(parts[0]), "input", values.data(), values.size(), 2);
  if (config) json_of(accelplan_triton_config_to_json, config.get());
}

// A spec; visibility variables; the name of hardware, or a topology.
void fuzz_selection(Input input) {
  const auto parts = parts_of(input, 3);
  const char *spec = parts[0].c_str();
  const Lines settings(parts[1]);
  const auto use = [](auto create, auto... args) {
    const auto selection = make(accelplan_selection_free, create, args...);
    if (selection) json_of(accelplan_selection_to_json, selection.get());
  };
  use(accelplan_selection_from_text, spec, 8, -1, 0);
  use(accelplan_selection_from_trainer, parts[1].c_str(), spec, 1, 1, 1, 0);
  const auto topology = parts[2].find('\n') == std::string::npos ? named_topology(parts[2]) : topology_from(parts[2]);
  if (!topology || accelplan_topology_device_count(topology.get()) > kMostDevicesUsed) return;
  use(accelplan_selection_create, topology.get(), parts[0].empty() ? nullptr : spec, settings.data(), settings.size());
  const int64_t ids[] = {1, 0};
  use(accelplan_selection_from_physical, topology.get(), &ids[0], 2, settings.data(), settings.size());
}

// Dims; a number format.
void fuzz_tensor(Input input) {
  const auto parts = parts_of(input, 2);
  accelplan_data_type type = accelplan_data_type_from_protocol_name(parts[1].c_str());
  call(accelplan_data_type_from_name, parts[1].c_str(), &type);
  Ids dims{};
  int64_t rank = 0;
  if (!call(accelplan_tensor_dims_from_text, parts[0].c_str(), dims.data(), std::ssize(dims), &rank)) return;
  require(rank <= 32, "a rank is within the limit");
  text_of(accelplan_tensor_dims_to_text, dims.data(), rank, 0);
  for (const int64_t batch : {0, 3}) json_of(accelplan_tensor_to_json, type, dims.data(), rank, batch);
}

// Options; a preset; the name of hardware, or nothing to recommend some.
void fuzz_options(Input input) {
  const auto parts = parts_of(input, 3);
  const auto model = named_model(parts[1]);
  if (!model) return;
  if (!parts[2].empty()) {
    const std::string saved = try_plan(model.get(), named_topology(parts[2]).get(), parts[0]);
    return try_launches(saved, options_from("force=true\nmodel-path=m\nimage=i").get(), Lines("train.py"));
  }
  const auto options = options_from("among=p5.48xlarge,2xL4\n" + parts[0]);
  json_of(
      accelplan_recommendation_to_json,
      make(accelplan_recommendation_free, accelplan_recommendation_create, model.get(), nullptr, options.get()).get());
}

// A saved plan; options; arguments.
void fuzz_launch(Input input) {
  const auto parts = parts_of(input, 3);
  try_launches(parts[0], options_from(parts[1]).get(), Lines(parts[2]));
}

// A command, with a word on each line; options.
void fuzz_check(Input input) {
  const auto parts = parts_of(input, 2);
  const Lines words(parts[0]);
  const auto check =
      make(accelplan_check_free, accelplan_check_create, words.data(), words.size(), named_model("llama-3.1-8b").get(),
           named_topology("2xL4").get(), options_from(parts[1]).get());
  if (check) json_of(accelplan_check_to_json, check.get());
}

// A file's text; its name; options. Its first job is planned.
void fuzz_source(Input input) {
  const auto parts = parts_of(input, 3);
  const auto options = options_from(parts[2]);
  const auto read = make(accelplan_check_free, accelplan_check_from_buffer, nullptr, parts[0].data(),
                         std::ssize(parts[0]), parts[1].c_str(), options.get());
  if (!read) return;
  const auto builder = make(accelplan_check_builder_free, accelplan_check_builder_create);
  call(accelplan_check_builder_add_check, builder.get(), read.get());
  if (!parts[2].empty())
    call(accelplan_check_builder_plan_job, builder.get(), 0, named_model("qwen3-0.6b").get(),
         named_topology("2xL4").get(), options.get());
  const auto check = make(accelplan_check_free, accelplan_check_builder_build, builder.get());
  json_of(accelplan_check_to_json, check.get());
  json_of(accelplan_check_calibration_to_json, check.get());
}

// Options; then the header of each shard, or of a projector.
void fuzz_gguf(Input input) {
  const auto parts = parts_of(input, 2);
  const auto builder = make(accelplan_model_builder_free, accelplan_model_builder_create);
  for (size_t i = 1; i < parts.size(); ++i) {
    if (!call(accelplan_model_builder_add_gguf, builder.get(), parts[i].data(), std::ssize(parts[i]), "input")) return;
  }
  const auto model = make(accelplan_model_free, accelplan_model_builder_build, builder.get());
  if (!model) return;
  json_of(accelplan_model_to_json, model.get());
  static const auto topology = named_topology("2xL4");
  try_plan(model.get(), topology.get(), parts[0]);
}

constexpr std::pair<std::string_view, void (*)(Input)> kTargets[] = {
    {"gguf", fuzz_gguf},     {"source", fuzz_source},   {"catalog", fuzz_catalog},
    {"check", fuzz_check},   {"cluster", fuzz_cluster}, {"hardware_name", fuzz_hardware_name},
    {"launch", fuzz_launch}, {"mesh", fuzz_mesh},       {"mesh_text", fuzz_mesh_text},
    {"model", fuzz_model},   {"options", fuzz_options}, {"selection", fuzz_selection},
    {"shards", fuzz_shards}, {"tensor", fuzz_tensor},   {"topology", fuzz_topology},
    {"triton", fuzz_triton},
};

}  // namespace

void run_target(std::string_view name, std::string_view input) {
  const auto *target = std::ranges::find(kTargets, name, [](const auto &entry) { return entry.first; });
  require(target != std::end(kTargets), "the target exists", name);
  target->second(input);
}

}  // namespace fuzz
