#include <strings.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "commands.hpp"

namespace cli {
namespace {

enum class HardwareForm : uint8_t { name, file, standard_input, local, local_host };

bool names_hardware(const accelplan_catalog *catalog, const std::string &text) {
  accelplan_topology *topology = nullptr;
  const bool known = accelplan_topology_from_name(catalog, text.c_str(), &topology, nullptr) == ACCELPLAN_STATUS_OK;
  accelplan_topology_free(topology);
  return known;
}

bool looks_like_a_path(std::string_view text) {
  constexpr auto kEndings =
      std::to_array<std::string_view>({".txt", ".json", ".xml", ".csv", ".conf", ".yaml", ".yml", ".log", ".out"});
  const size_t slash = text.rfind('/');
  const bool may_be_slice = slash != std::string_view::npos && text.find("g.", slash) != std::string_view::npos;
  return (slash != std::string_view::npos && !may_be_slice) ||
         std::ranges::any_of(kEndings, [&](std::string_view ending) { return text.ends_with(ending); });
}

// A name wins over a file that happens to have it, so that a command means the same in every folder.
HardwareForm form_of(const accelplan_catalog *catalog, const std::string &text) {
  if (strcasecmp(text.c_str(), "cpu") == 0) return HardwareForm::local_host;
  if (text == "local") return HardwareForm::local;
  if (text == "-") return HardwareForm::standard_input;
  struct stat status = {};
  const bool may_be_file = stat(text.c_str(), &status) == 0 || looks_like_a_path(text);
  return may_be_file && !names_hardware(catalog, text) ? HardwareForm::file : HardwareForm::name;
}

void add_local_view(accelplan_topology_builder *builder, bool may_use_cpu) {
  try {
    call(accelplan_topology_builder_add_local, builder);
  } catch (const Failure &failure) {
    if (failure.reason != "no_driver") throw;
    if (may_use_cpu) {
      print_notice("warning", format("{}. This is for its CPU; --on names other hardware", failure.what()));
      return call(accelplan_topology_builder_add_local_host, builder);
    }
    throw Failure(failure.status, failure.reason,
                  format("{}. Name the hardware instead: --on p5.48xlarge, --on 8xH100_SXM, or --on FILE with the "
                         "output of a tool such as nvidia-smi",
                         failure.what()));
  }
}

void add_hardware_view(accelplan_topology_builder *builder, HardwareForm form, const std::string &text,
                       bool may_use_cpu) {
  switch (form) {
    case HardwareForm::name: return call(accelplan_topology_builder_add_name, builder, text.c_str());
    case HardwareForm::file: return call(accelplan_topology_builder_add_path, builder, text.c_str());
    case HardwareForm::local: return add_local_view(builder, may_use_cpu);
    case HardwareForm::local_host: return call(accelplan_topology_builder_add_local_host, builder);
    case HardwareForm::standard_input: {
      const std::string bytes = read_standard_input();
      return call(accelplan_topology_builder_add_buffer, builder, bytes.data(), std::ssize(bytes), "standard input");
    }
  }
}

}  // namespace

bool names_no_count(const Arguments &arguments) {
  if (arguments.all("on").size() != 1) return false;
  const std::string &text = arguments.all("on").front();
  const size_t after_digits = text.find_first_not_of("0123456789 ");
  const bool is_counted =
      text.find(':') != std::string::npos || (after_digits > 0 && text.find_first_of("xX*") == after_digits);
  // A name that only a --catalog file has is no path either.
  return !is_counted && form_of(nullptr, text) == HardwareForm::name;
}

std::vector<std::string> visibility_settings(const Arguments &arguments) {
  std::vector<std::string> settings;
  if (arguments.all("on").empty() || std::ranges::count(arguments.all("on"), "local") > 0) {
    for (int64_t index = 0; const char *name = accelplan_visibility_variable(index); ++index) {
      // NOLINTNEXTLINE(concurrency-mt-unsafe): the command line never sets a variable.
      if (const char *value = std::getenv(name)) settings.push_back(format("{}={}", name, value));
    }
  }
  std::ranges::copy(arguments.all("env"), std::back_inserter(settings));
  return settings;
}

Owned<accelplan_topology> described_topology(const Arguments &arguments, bool may_use_cpu) {
  const auto catalog = load_catalog(arguments);
  show_progress("Reading the hardware");
  std::vector<std::string> views(arguments.all("on").begin(), arguments.all("on").end());
  if (views.empty()) views.emplace_back("local");
  // A lone view needs no builder, and so no copy.
  if (views.size() == 1) {
    const HardwareForm form = form_of(catalog.get(), views.front());
    if (form == HardwareForm::name || form == HardwareForm::file) {
      const auto load = form == HardwareForm::name ? accelplan_topology_from_name : accelplan_topology_from_path;
      return create(accelplan_topology_free, load, catalog.get(), views.front().c_str());
    }
  }
  const auto builder = create(accelplan_topology_builder_free, accelplan_topology_builder_create, catalog.get());
  for (const std::string &view : views)
    add_hardware_view(builder.get(), form_of(catalog.get(), view), view, may_use_cpu);
  return create(accelplan_topology_free, accelplan_topology_builder_build, builder.get());
}

Owned<accelplan_topology> load_topology(const Arguments &arguments) {
  auto topology = described_topology(arguments);
  if (!arguments.is_on("json")) {
    for (int64_t index = 0; index < accelplan_topology_warning_count(topology.get()); ++index) {
      print_notice("warning", accelplan_topology_warning(topology.get(), index));
    }
  }
  if (const auto size = arguments.text("device-memory")) {
    topology = create(accelplan_topology_free, accelplan_topology_with_device_memory, topology.get(), size->c_str());
  }
  if (const auto nodes = arguments.integer("nodes")) {
    topology = create(accelplan_topology_free, accelplan_topology_repeat, topology.get(), *nodes);
  }
  show_progress("Working");
  return topology;
}

}  // namespace cli
