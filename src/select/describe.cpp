#include "base/json_writer.hpp"
#include "select/selection.hpp"

namespace accelplan {

std::string selection_json(const Selection &selection) {
  return json_result("select", [&](JsonWriter &json) {
    json.field("ids", selection.ids);
    json.field("root", selection.ids.empty() ? std::nullopt : std::optional(selection.ids.front()));
    json.key("physical").array(selection.physical, [&](int64_t id) { id < 0 ? json.null() : json.value(id); });
    json.field("slice", selection.slice ? selection.slice->id.c_str() : nullptr);
    json.field("accelerator", selection.accelerator);
    json.key("env");
    if (selection.env) {
      json.object([&] {
        for (const auto &[name, value] : *selection.env) json.field(name, value);
      });
    } else {
      json.null();
    }
    json.field("warnings", selection.warnings);
  });
}

}  // namespace accelplan
