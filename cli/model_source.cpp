#include "model_source.hpp"

#include <unistd.h>

namespace cli {
namespace {

// A missing file is then reported as one, and not as an unknown preset.
bool is_model_path(const std::string &model) {
  return access(model.c_str(), F_OK) == 0 || model.starts_with('/') || model.starts_with('.') || model.ends_with('/') ||
         model.ends_with(".json");
}

}  // namespace

std::vector<Flag> model_flags() {
  return {
      {"MODEL", "", "A preset (see `accelplan presets`), a config.json, or its folder", false, true},
      {"architecture", "FILE", "A file that describes an architecture that is not built in", true},
  };
}

Owned<accelplan_model> load_model(const Arguments &arguments) {
  const auto builder = create(accelplan_model_builder_free, accelplan_model_builder_create);
  for (const std::string &path : arguments.all("architecture")) {
    call(accelplan_model_builder_add_architecture_path, builder.get(), path.c_str());
  }
  const std::string model = arguments.text("MODEL").value_or("");
  call(is_model_path(model) ? accelplan_model_builder_add_path : accelplan_model_builder_add_name, builder.get(),
       model.c_str());
  return create(accelplan_model_free, accelplan_model_builder_build, builder.get());
}

}  // namespace cli
