#include "import/trainers/facts.hpp"

#include <cmath>

#include "base/text.hpp"
#include "import/unknown.hpp"

namespace accelplan {
namespace {

constexpr int64_t kLargestCount = int64_t{1} << 30;
constexpr std::string_view kUnreadFact = "unread";

std::string describe_setting(const TrainerSetting &setting) {
  return format("{} ({})", setting.key.substr(setting.key.starts_with('$') ? 1 : 0), quote(setting.value));
}

[[noreturn]] void fail_together(const TrainerSetting &one, const TrainerSetting *other, std::string_view why) {
  if (other == nullptr || other == &one) {
    fail_at(one.location(), Status::invalid_argument, "contradiction", "{} cannot hold: {}", describe_setting(one),
            why);
  }
  const bool is_elsewhere = !other->file.empty() && (other->file != one.file || other->line != one.line);
  fail_at(one.location(), Status::invalid_argument, "contradiction", "{} contradicts {}{}: {}", describe_setting(one),
          describe_setting(*other), is_elsewhere ? format(" at {}:{}", other->file, other->line) : "", why);
}

// As the trainers' parsers read a switch. Any other value stays as it is, in lower case.
std::string as_switch(std::string_view value) {
  const std::string lower = to_lower(value);
  return is_word_of(lower, "yes on t y 1") ? "true" : is_word_of(lower, "no off f n 0") ? "false" : lower;
}

// `condition` is a key that is on, or KEY=VALUE.
const TrainerSetting *setting_that_meets(const TrainerJob &job, std::string_view condition) {
  const std::vector<std::string_view> parts = split(condition, '=');
  const TrainerSetting *setting = job.find(parts[0]);
  if (setting == nullptr || has_unknown(setting->value)) return nullptr;
  const bool meets = parts.size() == 1 ? setting->is_on() : as_switch(setting->value) == as_switch(parts[1]);
  return meets ? setting : nullptr;
}

}  // namespace

TrainerFacts::TrainerFacts(const TrainerJob &job) : job_(job) {
  refuse_conflicts();
  const TrainerTable &table = *job.table;
  state(table.facts, "", nullptr);
  for (const auto &[key, value] : table.defaults) {
    const TrainerSetting *own = job.find(key);
    if (own == nullptr || has_unknown(own->value)) apply({key, value, ""}, /*is_default=*/true);
  }
  // The command says what is trained, and the keys then refine that.
  const TrainerSetting *command = job.find("command");
  if (command != nullptr) apply(*command, /*is_default=*/false);
  for (const TrainerSetting &setting : job.settings) {
    if (&setting != command && job.find(table.known_name(setting.key)) == &setting)
      apply(setting, /*is_default=*/false);
  }
}

void TrainerFacts::refuse_conflicts() const {
  for (const auto &[one, other] : job_.table->conflicts) {
    const TrainerSetting *first = setting_that_meets(job_, one), *second = setting_that_meets(job_, other);
    if (first != nullptr && second != nullptr)
      fail_together(*std::max(first, second), std::min(first, second), "keep one of them");
  }
  for (const auto &[one, needed] : job_.table->requirements) {
    const TrainerSetting *setting = setting_that_meets(job_, one), *other = job_.find(needed);
    if (setting == nullptr || (other != nullptr && other->is_on())) continue;
    fail_together(*setting, other, format("{} needs {} with it", job_.table->title, needed));
  }
}

void TrainerFacts::apply(const TrainerSetting &setting, bool is_default) {
  const std::string name = job_.table->known_name(setting.key);
  const KeyMeaning *meaning = job_.table->meaning_of(name);
  if (meaning == nullptr) {
    if (setting.is_on() && !job_.table->ignores(name)) leave_unread(setting);
    return;
  }
  const NamedTexts &rows = meaning->facts_by_value;
  if (has_unknown(setting.value)) {
    if (text_named(rows, "*") == "model={}") return;
    unknown.emplace_back(setting.key, setting.value);
    return leave_unread(setting);
  }
  const bool is_switch =
      std::ranges::any_of(rows, [](const NamedText &row) { return is_word_of(row.first, "true false"); });
  const auto apply_row = [&](std::string_view value) {
    const std::string matched = is_switch ? as_switch(value) : to_lower(value);
    const auto row =
        std::ranges::find_if(rows, [&](const NamedText &each) { return matches_stars(each.first, matched); });
    const bool is_known = row != rows.end();
    // A row that takes any value and does not pass it on is for a key that is on.
    if (!setting.is_on() && (!is_known || (row->first == "*" && !contains(row->second, "{}")))) return;
    if (!is_known || row->second.ends_with(kUnreadFact)) leave_unread(setting);
    if (is_known) state(row->second, value, is_default ? nullptr : &setting);
  };
  if (std::ranges::count(rows, "*", &NamedText::first) > 0) return apply_row(setting.value);
  for (const std::string_view piece : split(setting.value, ',')) {
    for (const std::string_view item : split_words(piece)) apply_row(item);
  }
}

void TrainerFacts::state(std::string_view facts, std::string_view value, const TrainerSetting *source) {
  for (const std::string_view word : split_words(facts)) {
    if (word == kUnreadFact) continue;
    const std::vector<std::string_view> parts = split(word, '=');
    facts_[std::string(parts[0])] = {std::string(parts[1] == "{}" ? value : parts[1]), source};
  }
}

void TrainerFacts::leave_unread(const TrainerSetting &setting) {
  // An object stands for its members.
  const auto covers = [&](const std::string &key) { return setting.key == key || setting.key.starts_with(key + "."); };
  if (std::ranges::none_of(unread, covers)) unread.push_back(setting.key);
}

std::string_view TrainerFacts::text(std::string_view fact) const {
  const auto found = facts_.find(fact);
  return found != facts_.end() ? std::string_view(found->second.value) : std::string_view();
}

const TrainerSetting *TrainerFacts::source(std::string_view fact) const {
  const auto found = facts_.find(fact);
  return found != facts_.end() ? found->second.source : nullptr;
}

std::optional<double> TrainerFacts::real(std::string_view fact) const {
  if (text(fact).empty()) return std::nullopt;
  if (const auto number = parse_real(text(fact))) return number;
  fail_at(source(fact)->location(), Status::parse, "bad_value", "{} must be a number", describe_setting(*source(fact)));
}

std::optional<int64_t> TrainerFacts::count(std::string_view fact, int64_t least) const {
  std::string digits(text(fact));
  if (digits.empty()) return std::nullopt;
  std::erase(digits, '_');  // as YAML and Python write 32_768
  const double number = parse_real(digits).value_or(-1);
  if (number >= static_cast<double>(least) && number <= kLargestCount && number == std::floor(number)) {
    return static_cast<int64_t>(number);
  }
  fail_at(source(fact)->location(), Status::parse, "bad_value", "{} must be a whole number from {} to {}",
          describe_setting(*source(fact)), least, kLargestCount);
}

void TrainerFacts::fail_contradiction(std::string_view fact, std::string_view other, std::string_view why) const {
  if (source(fact) != nullptr) fail_together(*source(fact), source(other), why);
  if (source(other) != nullptr) fail_together(*source(other), nullptr, why);
  fail(Status::invalid_argument, "contradiction", "{}", why);
}

}  // namespace accelplan
