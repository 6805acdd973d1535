#pragma once

#include "base/named_texts.hpp"
#include "profile/row.hpp"

// What a trainer's keys mean: the files of data/trainers/, which docs/extending.md explains.
namespace accelplan {

// By a pattern of a key's value, the facts that it states: "recomputes=true", or "batch={}" for the value itself.
struct KeyMeaning {
  NamedTexts facts_by_value;
};
void lay_over(Node node, KeyMeaning &meaning);

struct KeyRemedy {
  std::string message;
  NamedTexts keys, unless_set;  // the values are YAML
  bool changes_quality = false;
  bool before_batch = false;  // without it, accumulating smaller batches may cost more than it saves

  void read(Row &row);
};

// One file's rows, with those of the files that it extends.
struct TrainerTable {
  std::string name, title, release;
  std::string prefix;                           // of the keys of a file of its own
  std::vector<std::vector<std::string>> needs;  // a config of this trainer has a key of each list
  NamedTexts starts, modes;                     // to the value of the key "command"
  NamedTexts files, prefixes, presets, defaults;
  std::string facts;  // that hold unless a key says otherwise
  std::vector<std::pair<std::string, KeyMeaning>> keys;
  std::vector<std::string> ignored, launchers, switches;
  std::vector<std::array<std::string, 2>> conflicts, requirements;
  std::vector<KeyRemedy> remedies;
  bool flags_override = false;  // it takes a flag for each key, beside a config

  // Accelerate's and DeepSpeed's own files leave the rest to a script.
  bool is_trainer() const { return !starts.empty(); }
  // The name that the table knows a key by.
  std::string known_name(std::string_view key) const;
  // Null for a key that it does not have.
  const KeyMeaning *meaning_of(std::string_view key) const;
  bool ignores(std::string_view key) const;
  // The key whose value is this fact; empty for none.
  std::string_view key_for(std::string_view fact) const;

  void read(Row &row);
};

// In the order in which they are tried on a config.
std::span<const TrainerTable> trainer_tables();

// `pattern` may have stars, for any text.
bool matches_stars(std::string_view pattern, std::string_view text);

}  // namespace accelplan
