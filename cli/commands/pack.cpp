#include <algorithm>

#include "commands.hpp"

namespace cli {
namespace {

// MODEL[,NAME=VALUE...]. A comma with no setting after it is part of a path.
void add_packed_model(accelplan_packing_builder *builder, const Arguments &arguments, std::string model) {
  Arguments own = arguments;
  std::erase_if(own.flags, [](const auto &flag) { return flag.first.name == "device-memory"; });
  std::vector<std::pair<std::string, std::string>> settings;
  for (size_t comma = model.rfind(','); comma != std::string::npos; comma = model.rfind(',')) {
    const size_t equals = model.find('=', comma);
    if (equals == std::string::npos) break;
    settings.emplace_back(model.substr(comma + 1, equals - comma - 1), model.substr(equals + 1));
    model.erase(comma);
  }
  const auto options = load_options(own);
  for (const auto &[name, value] : settings) call(accelplan_options_set, options.get(), name.c_str(), value.c_str());
  call(accelplan_packing_builder_add_model, builder, load_model(arguments, model).get(), options.get());
}

}  // namespace

int run_pack(const Arguments &arguments) {
  auto topology = described_topology(arguments);
  if (const auto size = arguments.text("device-memory"))
    topology = create(accelplan_topology_free, accelplan_topology_with_device_memory, topology.get(), size->c_str());
  const auto builder = create(accelplan_packing_builder_free, accelplan_packing_builder_create, topology.get());
  for (const std::string &model : arguments.all("MODEL")) add_packed_model(builder.get(), arguments, model);
  const auto packing = create(accelplan_packing_free, accelplan_packing_builder_build, builder.get());
  return answer(arguments, string_from(accelplan_packing_to_json, packing.get()), print_packing,
                accelplan_packing_fits(packing.get()) != 0);
}

}  // namespace cli
