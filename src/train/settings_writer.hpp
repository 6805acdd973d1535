#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "train/framework.hpp"
#include "train/settings.hpp"

namespace accelplan {

// A layout on its way into one framework's terms.
struct SettingsWriter {
  const TrainingJob &job;
  const TrainingLayout &layout;
  int64_t machines = 1;
  const Accelerator *card = nullptr;
  FrameworkSettings settings = {};

  template <typename... Values>
  void flag(std::string_view name, const Values &...values) {
    settings.arguments.emplace_back(name);
    (settings.arguments.push_back(format("{}", values)), ...);
  }
  template <typename Value>
  void variable(std::string_view name, const Value &value) {
    settings.env.emplace_back(name, format("{}", value));
  }
  template <typename... Args>
  void note(fmt::format_string<const Args &...> pattern, const Args &...args) {
    settings.notes.push_back(format_arguments(pattern, fmt::make_format_args(args...)));
  }

  // "4, 4, 3", or "4" when all stages are alike.
  std::string stage_layers() const;
  // What a script that trains a transformers model does itself, under Accelerate or DeepSpeed.
  void note_script_duties();
};

void write_accelerate_settings(SettingsWriter &out);
void write_deepspeed_settings(SettingsWriter &out);
void write_megatron_settings(SettingsWriter &out);
void write_megatron_shape(SettingsWriter &out);

}  // namespace accelplan
