#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "select/selection.hpp"

namespace accelplan {
namespace {

const char *choose_accelerator(std::string_view wanted, const DeviceSupply &supply) {
  const bool any_gpu = wanted == "auto" || wanted == "gpu";
  if (!any_gpu && wanted != "cuda" && wanted != "mps" && wanted != "cpu") {
    fail(Status::invalid_argument, "unknown_accelerator", "the accelerator must be auto, gpu, cuda, mps or cpu, not {}",
         quote(wanted));
  }
  if (supply.mps > 0 && (any_gpu || wanted == "mps")) return "mps";
  if (supply.gpus > 0 && (any_gpu || wanted == "cuda")) return "cuda";
  if (wanted == "auto" || wanted == "cpu") return "cpu";
  fail(Status::unavailable, "accelerator_unavailable", "there is no {} device", wanted);
}

}  // namespace

Selection select_by_count(DeviceSpec spec, const DeviceSupply &supply) {
  Selection selection;
  std::string warning = count_or_index_warning(spec, std::max(supply.gpus, supply.mps));
  if (!warning.empty()) selection.warnings.push_back(std::move(warning));
  selection.ids = resolve_spec(std::move(spec), supply);
  return selection;
}

Selection select_as_trainer(std::string_view accelerator, std::string_view text, const DeviceSupply &supply,
                            bool interactive) {
  DeviceSpec spec = DeviceSpec::from_text(text);
  if (spec.form == DeviceSpec::Form::none) {
    fail(Status::invalid_argument, "zero_devices", "a trainer needs at least one device, not {}", quote(text));
  }
  const char *chosen = choose_accelerator(accelerator, supply);
  const std::string_view kind = chosen;
  if (equal_ignoring_case(trim(text), "auto") && (kind == "cpu" || interactive)) spec = DeviceSpec::from_count(1);

  DeviceSupply own{.torchelastic = supply.torchelastic};
  if (kind == "cpu") {
    if (spec.form != DeviceSpec::Form::count || spec.count < 1) {
      fail(Status::invalid_argument, "not_a_count", "on the CPU, devices is a count of processes, not {}", quote(text));
    }
    own.gpus = spec.count;
  } else if (kind == "mps") {
    own.mps = supply.mps;
  } else {
    own.gpus = supply.gpus;
  }
  Selection selection = select_by_count(std::move(spec), own);
  selection.accelerator = chosen;
  return selection;
}

}  // namespace accelplan
