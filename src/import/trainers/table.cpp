#include "import/trainers/table.hpp"

#include "base/lasting.hpp"
#include "base/text.hpp"

namespace accelplan {
namespace {

constexpr std::string_view kTrainerFiles[] = {"axolotl", "llama-factory", "trl", "ms-swift", "launchers", "deepspeed"};

template <typename Item>
void read_more(Row &row, std::string_view key, std::vector<Item> &items) {
  std::vector<Item> more;
  row(key, more);
  items.insert(items.end(), more.begin(), more.end());
}

void lay_table(std::string_view name, TrainerTable &table) {
  const Document file = data_file("trainers", name);
  for (const Node base : file.root()["extends"].list()) lay_table(base.text(), table);
  table.prefix.clear();
  lay_over(file.root(), table);
  table.name = name;
}

std::vector<TrainerTable> read_trainer_tables() {
  std::vector<TrainerTable> tables;
  for (const std::string_view name : kTrainerFiles) lay_table(name, tables.emplace_back());
  return tables;
}

}  // namespace

void lay_over(Node node, KeyMeaning &meaning) {
  meaning.facts_by_value.clear();
  if (node.is(NodeKind::object)) return lay_over(node, meaning.facts_by_value);
  meaning.facts_by_value.emplace_back("*", format("{}={{}}", node.text()));
}

void KeyRemedy::read(Row &row) {
  row("message", message)("keys", keys)("unless_set", unless_set)("changes_quality", changes_quality)("before_batch",
                                                                                                      before_batch);
}

void TrainerTable::read(Row &row) {
  std::vector<std::string> bases;
  row("extends", bases)("title", title)("release", release)("prefix", prefix)("needs", needs)("starts", starts);
  row("modes", modes)("files", files)("prefixes", prefixes)("presets", presets)("defaults", defaults)("facts", facts);
  row("keys", keys)("launchers", launchers)("switches", switches)("requires", requirements)("remedies", remedies);
  row("flags_override", flags_override);
  read_more(row, "ignored", ignored);
  read_more(row, "conflicts", conflicts);
}

std::string TrainerTable::known_name(std::string_view key) const {
  for (const auto &[start, replacement] : prefixes) {
    if (key.starts_with(start)) return format("{}{}", replacement, key.substr(start.size()));
  }
  return std::string(key);
}

const KeyMeaning *TrainerTable::meaning_of(std::string_view key) const {
  const auto found = std::ranges::find(keys, key, &decltype(keys)::value_type::first);
  return found != keys.end() ? &found->second : nullptr;
}

bool TrainerTable::ignores(std::string_view key) const {
  return std::ranges::count(files, key, &NamedText::first) > 0 ||
         std::ranges::any_of(ignored, [&](const std::string &pattern) { return matches_stars(pattern, key); });
}

std::string_view TrainerTable::key_for(std::string_view fact) const {
  const std::string stated = format("{}={{}}", fact);
  // A trainer's own keys follow those that it inherits, and of its own the usual one has the default.
  std::string_view found;
  for (const auto &[key, meaning] : keys) {
    const bool is_usual = !text_named(defaults, key).empty();
    if (text_named(meaning.facts_by_value, "*").starts_with(stated) && (found.empty() || is_usual)) found = key;
  }
  return found;
}

std::span<const TrainerTable> trainer_tables() { return lasting<read_trainer_tables>(); }

bool matches_stars(std::string_view pattern, std::string_view text) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, star))) return false;
  text.remove_prefix(star);
  pattern.remove_prefix(star + 1);
  const std::string_view piece = pattern.substr(0, pattern.find('*'));
  if (piece.size() == pattern.size()) return text.ends_with(piece);
  const size_t at = text.find(piece);
  return at != std::string_view::npos && matches_stars(pattern, text.substr(at));
}

}  // namespace accelplan
