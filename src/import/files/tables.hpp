#pragma once

#include "base/named_texts.hpp"
#include "profile/row.hpp"

// What is known of other people's programs, images and charts: data/import/files.json, which docs/extending.md
// explains.
namespace accelplan {

struct KnownImage {
  std::string name;        // a part of its name
  std::string entrypoint;  // empty when it has none
  std::string release_of;  // the engine whose release its tag gives, after `tag_start`
  std::string tag_start = "v";
  bool needs_flag_first = false;  // the entrypoint is only likely

  void read(Row &row);
};

// In the order in which they apply. Those from `image` to `toggle` take a scalar.
enum class KeyGives : uint8_t {
  variable_file,
  variable_objects,
  variables,
  devices,
  resources,
  device_requests,
  labels,
  expressions,
  card,
  instance,
  machines,
  workers,
  mounts,
  image,
  tag,
  start,
  container,
  model,
  flag,
  toggle,
  flags,
  arguments,
  nothing,
};
inline constexpr std::string_view kKeyGivesNames[] = {
    "variable_file",   "variable_objects", "variables",   "devices", "resources",
    "device_requests", "labels",           "expressions", "card",    "instance",
    "machines",        "workers",          "mounts",      "image",   "tag",
    "start",           "container",        "model",       "flag",    "toggle",
    "flags",           "arguments",        "nothing"};
constexpr std::span<const std::string_view> choices_of(KeyGives /*gives*/) { return kKeyGivesNames; }

// What a key of an object says of the jobs in that object and below it.
struct KeyRule {
  std::vector<std::string> path;
  KeyGives gives = KeyGives::nothing;
  std::string is;                      // only with this value
  std::vector<std::string> with, per;  // paths: only beside that key; divided by that key's value
  std::string text;                    // the flag, the command or the platform

  void read(Row &row);
};

struct ImportTables {
  std::vector<std::string> marks;  // a text with none of them starts no job
  std::vector<std::string> shells, container_tools, docker_switches, slurm_tools, wrappers, not_wrappers;
  std::vector<std::string> device_resources, shared_resources, device_counts, machine_counts, device_lists;
  std::vector<std::string> argument_variables;
  std::vector<std::string> sure_programs;  // that are taken to succeed
  std::vector<std::string> setup_files;    // parts of the paths of sourced files that hold no settings of a job
  std::vector<std::string> spanning_flags, skipped_keys, script_keys, line_keys, fresh_keys;
  NamedTexts card_labels;  // with the platform whose names they take, or "instance"
  std::vector<KnownImage> images;
  std::vector<KeyRule> keys;  // sorted by the first key of their path

  void read(Row &row);
};

const ImportTables &import_tables();

inline bool is_among(std::string_view word, const std::vector<std::string> &words) {
  return std::ranges::find(words, word) != words.end();
}

bool may_start_job(std::string_view text);

}  // namespace accelplan
