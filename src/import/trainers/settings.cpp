#include "import/trainers/settings.hpp"

#include "base/text.hpp"
#include "import/unknown.hpp"

namespace accelplan {
namespace {

// Trainers have a few hundred, and each is compared with the others.
constexpr size_t kMostSettings = 4096;

std::string flat_value(Node node) {
  if (node.is(NodeKind::boolean)) return node.boolean() ? "true" : "false";
  if (node.is(NodeKind::object)) return node.size() > 0 ? "true" : "";
  if (!node.is(NodeKind::list)) return node ? std::string(trim(node.text())) : "none";
  std::vector<std::string> items;
  for (const Node item : node) items.push_back(flat_value(item));
  return join(items, ",");
}

void flatten_into(std::vector<TrainerSetting> &settings, Node object, std::string_view prefix) {
  for (const Node member : object.object()) {
    const Location place = member.location();
    if (settings.size() == kMostSettings) {
      fail_at(place, Status::limit, "too_large", "a trainer's config may have at most {} keys", kMostSettings);
    }
    const std::string key = format("{}{}", prefix, member.key());
    std::string value = flat_value(member);
    if (value.empty()) continue;
    settings.push_back({key, std::move(value), std::string(place.file), place.line});
    if (member.is(NodeKind::object)) flatten_into(settings, member, key + ".");
  }
}

std::vector<TrainerSetting> settings_of_preset(std::string_view preset, const TrainerSetting &naming) {
  std::vector<TrainerSetting> settings;
  for (const std::string_view word : split_words(preset)) {
    const std::vector<std::string_view> parts = split(word, '=');
    settings.push_back({std::string(parts[0]), std::string(parts[1]), naming.file, naming.line});
  }
  return settings;
}

}  // namespace

bool TrainerSetting::is_on() const {
  constexpr std::string_view kOff[] = {"false", "f", "n", "no", "none", "null", "off", "0", "0.0", ""};
  return std::ranges::count(kOff, to_lower(value)) == 0;
}

const TrainerSetting *TrainerJob::find(std::string_view key) const {
  const auto found = std::find_if(settings.rbegin(), settings.rend(),
                                  [&](const TrainerSetting &setting) { return table->known_name(setting.key) == key; });
  return found != settings.rend() ? &*found : nullptr;
}

std::vector<TrainerSetting> settings_in(Node object, std::string_view prefix) {
  std::vector<TrainerSetting> settings;
  flatten_into(settings, object, prefix);
  return settings;
}

std::vector<TrainerSetting> settings_in_text(std::string_view text, std::string_view file, std::string_view prefix) {
  const Document document = file.ends_with(".json") ? Document::from_json(text, file) : Document::from_yaml(text, file);
  if (!document.root() || document.root().size() == 0) {
    fail_at({file, 1}, Status::parse, "bad_value", "expected a config of keys and values, and found none");
  }
  return settings_in(document.root(), prefix);
}

void drop_unset(TrainerJob &job) {
  std::erase_if(job.settings, [&](const TrainerSetting &setting) {
    if (setting.value == "auto") return setting.key.starts_with("deepspeed");
    if (!equal_ignoring_case(setting.value, "none")) return false;
    const KeyMeaning *meaning = job.table->meaning_of(job.table->known_name(setting.key));
    return meaning == nullptr || text_named(meaning->facts_by_value, "none").empty();
  });
}

const TrainerTable *table_for(std::span<const TrainerSetting> settings) {
  const auto has_one = [&](const std::vector<std::string> &keys) {
    return std::ranges::find_first_of(settings, keys, {}, &TrainerSetting::key) != settings.end();
  };
  for (const TrainerTable &table : trainer_tables()) {
    if (std::ranges::all_of(table.needs, has_one)) return &table;
  }
  return nullptr;
}

void add_named(TrainerJob &job, std::string_view key, const NamedFileReader &read) {
  const TrainerSetting *found = job.find(key);
  if (found == nullptr || !found->is_on() || found->value == "true") return;
  const TrainerSetting naming = *found;
  if (has_unknown(naming.value)) {
    fail_at(naming.location(), Status::not_found, "unknown_value", "{} depends on {}; pass it with --set-env", key,
            describe_unknown(naming.value));
  }
  std::vector<TrainerSetting> settings;
  if (const auto preset = text_named(job.table->presets, format("{}={}", key, naming.value)); !preset.empty()) {
    settings = settings_of_preset(preset, naming);
  } else if (const std::optional<NamedText> file = read(naming.value)) {
    settings = settings_in_text(file->second, file->first, text_named(job.table->files, key));
    if (key == "config") job.config = file->first;
  } else {
    fail_at(naming.location(), Status::not_found, "missing_file",
            "{} names the file {}, which is not found here; the plan depends on what it says", key,
            quote(naming.value));
  }
  for (TrainerSetting &setting : settings) setting.named_by = key;
  job.settings.insert(job.settings.begin(), settings.begin(), settings.end());
}

}  // namespace accelplan
