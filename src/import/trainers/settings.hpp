#pragma once

#include <functional>

#include "import/trainers/table.hpp"

// A training job as its files and its command write it: a flat list of keys, in which a later one replaces an earlier.
namespace accelplan {

struct TrainerSetting {
  std::string key;    // a nested one's path, with dots. A variable's starts with $
  std::string value;  // a list's items are joined by commas, and an object that has members is "true"
  std::string file;   // empty for a command that is in no file
  int64_t line = 0;
  std::string named_by = {};  // the key that names the file or the preset that it is from
  bool is_flag = false;

  Location location() const { return {file, line}; }
  // It is not false, none or zero.
  bool is_on() const;
};

enum class TrainerStart : uint8_t { unknown, own_program, launcher, python };

struct TrainerJob {
  const TrainerTable *table = nullptr;
  std::vector<TrainerSetting> settings;
  std::vector<std::string> words;        // of its command, from the launcher on; none for a config alone
  std::vector<std::string> assignments;  // NAME=VALUE, written in front of them
  size_t first_argument = 0;             // the trainer's own first word
  std::string config;                    // the file that has the trainer's keys; empty for none
  std::string script;                    // when that is none of the trainer's own
  std::optional<int64_t> devices;        // that its surroundings give each machine
  std::optional<int64_t> machines;
  TrainerStart start = TrainerStart::unknown;

  // The one that holds; null when the key is not set.
  const TrainerSetting *find(std::string_view key) const;
};

// Each key of an object and of the objects within it. Empty ones are left out, and null is "none".
std::vector<TrainerSetting> settings_in(Node object, std::string_view prefix = {});
// The same of a file's text, whose name tells JSON from YAML.
std::vector<TrainerSetting> settings_in_text(std::string_view text, std::string_view file, std::string_view prefix);

// Those that are null, unless that means something, and those that DeepSpeed's file leaves to the trainer.
void drop_unset(TrainerJob &job);

// Null when they are of no trainer that we know.
const TrainerTable *table_for(std::span<const TrainerSetting> settings);

// The text of a file and its path, or nothing.
using NamedFileReader = std::function<std::optional<NamedText>(std::string_view path)>;
// Lays what the file or the preset that this key names says beneath the job's settings.
void add_named(TrainerJob &job, std::string_view key, const NamedFileReader &read);

}  // namespace accelplan
