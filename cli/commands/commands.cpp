#include "commands.hpp"

#include "hints.hpp"
#include "hub/hub.hpp"

namespace cli {

Owned<accelplan_model> load_model(const Arguments &arguments) {
  return load_model(arguments, arguments.text("MODEL").value_or(""), arguments.text("projector").value_or(""));
}

Owned<accelplan_model> load_model(const Arguments &arguments, const std::string &model, const std::string &projector) {
  show_progress("Reading " + printable(model));
  const auto builder = create(accelplan_model_builder_free, accelplan_model_builder_create);
  for (const std::string &path : arguments.all("architecture")) {
    call(accelplan_model_builder_add_architecture_path, builder.get(), path.c_str());
  }
  if (is_hub_address(model)) {
    add_hub_model(builder.get(), model);
  } else {
    call(accelplan_model_builder_add_spec, builder.get(), model.c_str(), nullptr);
  }
  if (!projector.empty()) call(accelplan_model_builder_add_path, builder.get(), projector.c_str());
  return create(accelplan_model_free, accelplan_model_builder_build, builder.get());
}

Owned<accelplan_catalog> load_catalog(const Arguments &arguments) {
  const auto files = arguments.all("catalog");
  const bool alone = arguments.is_on("alone");
  if (files.empty() && alone) fail_usage("--alone needs a --catalog file");
  if (files.empty()) return {nullptr, accelplan_catalog_free};

  const auto builder = alone ? create(accelplan_catalog_builder_free, accelplan_catalog_builder_create)
                             : create(accelplan_catalog_builder_free, accelplan_catalog_builder_from_catalog, nullptr);
  for (const std::string &file : files) call(accelplan_catalog_builder_add_path, builder.get(), file.c_str());
  auto catalog = create(accelplan_catalog_free, accelplan_catalog_builder_build, builder.get());
  for (int64_t i = 0; i < accelplan_catalog_warning_count(catalog.get()); ++i) {
    print_notice("warning", accelplan_catalog_warning(catalog.get(), i));
  }
  return catalog;
}

Owned<accelplan_options> load_options(const Arguments &arguments) {
  auto options = create(accelplan_options_free, accelplan_options_create);
  for (const auto &[flag, values] : arguments.flags) {
    if (!flag.is_option) continue;
    for (const std::string &value : flag.name == "env" ? visibility_settings(arguments) : values) {
      try {
        call(accelplan_options_set, options.get(), std::string(flag.name).c_str(), value.c_str());
      } catch (const Failure &failure) {
        throw Failure(failure.status, failure.reason, failure.what() + hint_for_value(arguments, flag, value));
      }
    }
  }
  if (const auto draft = arguments.text("draft")) {
    call(accelplan_options_set_draft, options.get(), draft->c_str(), load_model(arguments, *draft).get());
  }
  return options;
}

int answer(const Arguments &arguments, const std::string &json, const std::function<void(const Json &)> &show,
           bool is_yes) {
  arguments.is_on("json") ? print("{}\n", json) : show(Json::parse(json));
  return is_yes ? kYes : kNo;
}

}  // namespace cli
