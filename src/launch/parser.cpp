#include "launch/parser.hpp"

#include "base/embedded.hpp"
#include "base/lasting.hpp"
#include "base/text.hpp"
#include "launch/process.hpp"
#include "serve/engine.hpp"

namespace accelplan {
namespace {

constexpr std::string_view kEnable = "--enable-", kDisable = "--disable-";

std::deque<EngineParser> read_parsers() {
  constexpr std::string_view kFolder = "parsers/";
  std::deque<EngineParser> parsers;
  for (const EmbeddedFile &file : embedded_files(kFolder)) {
    const std::string_view name = file.path.substr(kFolder.size());
    parsers.emplace_back(*choose_engine(name.substr(0, name.rfind('.'))).release);
  }
  return parsers;
}

bool looks_like_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && !is_digit(word[1]) && word[1] != '.' &&
         !contains(word.substr(0, word.find('=')), " ");
}

size_t count_values(std::span<const std::string> words, Takes takes) {
  if (takes == Takes::nothing || takes == Takes::toggle) return 0;
  const auto count = static_cast<size_t>(std::ranges::find_if(words, looks_like_flag) - words.begin());
  return takes == Takes::one_or_more || takes == Takes::any_number ? count : std::min<size_t>(count, 1);
}

}  // namespace

const std::deque<EngineParser> &engine_parsers() { return lasting<read_parsers>(); }

const EngineParser &parser_of(std::string_view engine) {
  return *std::ranges::find(engine_parsers(), engine, &EngineParser::engine);
}

std::optional<int64_t> python_integer(std::string_view text) {
  std::string digits(trim(text));
  if (digits.starts_with('_') || digits.ends_with('_') || contains(digits, "__")) return std::nullopt;
  std::erase(digits, '_');
  return parse_integer(digits);
}

EngineParser::EngineParser(const Release &newest) : engine(newest.name), title(newest.title) {
  const Document document = data_file("parsers", engine);
  const Node node = document.root();
  node.allow_keys({"starts", "rewrites_flags", "starts_with_small_pool", "suffixes", "long_context_variable",
                   "memory_variables", "flag_variables", "flags", "exact_flags"});
  Row row(node);
  row("starts", starts)("rewrites_flags", rewrites_flags_)("starts_with_small_pool", starts_with_small_pool);
  row("suffixes", suffixes_)("long_context_variable", long_context_variable)("memory_variables", memory_variables);
  row("flag_variables", flag_variables);

  abbreviates_ = newest.dialect.abbreviates;
  worker_flag = newest.dialect.spelling("worker");
  partition_variable = static_cast<const Engine &>(newest).partition_variable;
  for (const auto &[name, flag] : newest.dialect.flags) {
    if (flag.option == "model-path" && model_flag.empty()) model_flag = name;
    if (flag.option == "config") config_flag = name;
    if (name.ends_with('*')) continue;
    std::vector<std::string_view> names = split_words(flag.also);
    names.insert(names.begin(), name);
    add(names,
        {name, flag.takes.value_or(flag.is_switch ? Takes::nothing : Takes::text),
         flag.bearing.value_or(flag.option.empty() ? Bearing::none : Bearing::memory), &flag},
        abbreviates_);
  }
  add_lists(node["flags"], /*may_be_shortened=*/true);
  add_lists(node["exact_flags"], /*may_be_shortened=*/false);
  std::ranges::sort(spellings_, {}, &Spelling::text);
}

void EngineParser::add(std::span<const std::string_view> names, ParserFlag flag, bool may_be_shortened) {
  const ParserFlag *kept = &flags_.emplace_back(std::move(flag));
  const std::string &name = kept->name;
  std::string opposite;
  if (kept->takes == Takes::toggle) {
    if (rewrites_flags_ && name.starts_with(kEnable)) opposite = format("{}{}", kDisable, name.substr(kEnable.size()));
    if (rewrites_flags_ && name.starts_with(kDisable)) opposite = format("{}{}", kEnable, name.substr(kDisable.size()));
    if (!opposite.empty()) spellings_.push_back({opposite, kept, true, may_be_shortened});
    spellings_.push_back({"--no" + name.substr(1), kept, true, may_be_shortened});
  }
  for (const std::string_view other : names) {
    if (other != opposite) spellings_.push_back({std::string(other), kept, false, may_be_shortened});
  }
}

void EngineParser::add_lists(Node lists, bool may_be_shortened) {
  lists.allow_keys(kBearingNames);
  for (const Node group : lists) {
    group.allow_keys(kTakesNames);
    const auto bearing = static_cast<Bearing>(std::ranges::find(kBearingNames, group.key()) - kBearingNames);
    for (const Node lines : group) {
      const auto takes = static_cast<Takes>(std::ranges::find(kTakesNames, lines.key()) - kTakesNames);
      for (const Node line : lines.list()) {
        for (const std::string_view word : split_words(line.text())) {
          const std::vector<std::string_view> names = split(word, '|');
          add(names, {std::string(names.front()), takes, bearing}, may_be_shortened);
        }
      }
    }
  }
}

const ParserFlag *EngineParser::whole_flag(std::string_view name) const {
  const auto found =
      std::ranges::lower_bound(spellings_, name, {}, [](const Spelling &each) { return std::string_view(each.text); });
  return found != spellings_.end() && found->text == name ? found->flag : nullptr;
}

std::vector<std::string_view> EngineParser::spellings() const {
  std::vector<std::string_view> texts;
  texts.reserve(spellings_.size());
  for (const Spelling &spelling : spellings_) texts.emplace_back(spelling.text);
  return texts;
}

bool EngineParser::reads_variable(std::string_view name) const {
  return is_visibility_variable(name) || name == long_context_variable || name == partition_variable ||
         std::ranges::count(memory_variables, name) > 0 || !text_named(flag_variables, name).empty();
}

std::vector<std::string> EngineParser::first_start() const {
  std::vector<std::string> words;
  for (const std::string_view word : split_words(starts.front())) {
    if (word != "MODEL") words.emplace_back(word);
  }
  return words;
}

// A whole flag, or else the only one that starts so.
const EngineParser::Spelling *EngineParser::find(std::string_view typed) const {
  const auto text_of = [](const Spelling &spelling) { return std::string_view(spelling.text); };
  const Spelling *found = nullptr;
  for (auto each = std::ranges::lower_bound(spellings_, typed, {}, text_of);
       each != spellings_.end() && each->text.starts_with(typed); ++each) {
    if (each->text == typed) return &*each;
    if (!each->may_be_shortened) continue;
    if (found != nullptr && (found->flag != each->flag || found->is_negative != each->is_negative)) {
      fail(Status::invalid_argument, "bad_argument", "{} would refuse {}, which could be {} or {}", title, quote(typed),
           found->text, each->text);
    }
    found = &*each;
  }
  return found;
}

ParsedArgument EngineParser::parse_flag(std::span<const std::string> words, size_t at) const {
  const std::string_view word = words[at];
  const size_t equals = word.find('=');
  ParsedArgument argument{.typed = word.substr(0, equals), .first = at, .end = at + 1};
  std::optional<std::string_view> joined;
  if (equals != std::string_view::npos) joined = word.substr(equals + 1);

  std::string name(argument.typed.substr(0, rewrites_flags_ ? argument.typed.find('.') : equals));
  argument.is_dotted = name.size() < argument.typed.size();
  std::ranges::replace(name, '_', '-');
  const Spelling *spelling = find(name);
  if (spelling != nullptr && !rewrites_flags_ && name != argument.typed) {
    fail(Status::invalid_argument, "bad_argument", "{} would refuse {}; write {}", title, quote(argument.typed), name);
  }
  if (spelling != nullptr && joined && !abbreviates_) {
    fail(Status::invalid_argument, "bad_argument", "{} would refuse {}=; put a space before the value", title, name);
  }
  // As in -O3.
  if (spelling == nullptr && abbreviates_ && word[1] != '-') {
    const auto letter = std::ranges::find(spellings_, word.substr(0, 2), &Spelling::text);
    if (letter != spellings_.end()) spelling = &*letter, joined = word.substr(2);
  }

  argument.flag = spelling != nullptr ? spelling->flag : nullptr;
  Takes takes = spelling != nullptr ? spelling->flag->takes : Takes::any_number;
  if (spelling != nullptr && (takes == Takes::nothing || takes == Takes::toggle)) {
    if (joined || argument.is_dotted) {
      fail(Status::invalid_argument, "bad_argument", "{} takes no value in {}", spelling->text, title);
    }
    argument.value = spelling->is_negative ? "false" : "true";
    return argument;
  }
  if (argument.is_dotted) takes = Takes::text;
  const size_t count = joined ? 0 : count_values(words.subspan(at + 1), takes);
  argument.value = count > 0 ? std::string_view(words[at + 1]) : joined.value_or("");
  argument.end += count;
  if (spelling != nullptr && !joined && count == 0 && takes != Takes::one_or_none && takes != Takes::any_number) {
    fail(Status::invalid_argument, "bad_argument", "{} needs a value", spelling->text);
  }
  return argument;
}

std::vector<ParsedArgument> EngineParser::parse(std::span<const std::string> words, size_t first) const {
  std::vector<ParsedArgument> arguments;
  bool flags_have_ended = false;
  for (size_t at = first; at < words.size();) {
    if (!flags_have_ended && words[at] == "--") {
      flags_have_ended = true;
      ++at;
      continue;
    }
    arguments.push_back(!flags_have_ended && looks_like_flag(words[at])
                            ? parse_flag(words, at)
                            : ParsedArgument{.value = words[at], .first = at, .end = at + 1});
    at = arguments.back().end;
  }
  return arguments;
}

std::optional<int64_t> EngineParser::length_of(std::string_view text) const {
  constexpr double kLargest = 1e18;
  text = trim(text);
  for (const auto &[suffix, unit] : suffixes_) {
    if (!text.ends_with(suffix)) continue;
    const std::string_view number = text.substr(0, text.size() - suffix.size());
    // Only a decimal suffix takes a fraction.
    const bool is_plain =
        number.find_first_not_of(unit % 1000 == 0 ? "0123456789." : "0123456789") == std::string_view::npos;
    const auto count = is_plain ? parse_real(number) : std::nullopt;
    if (!count) return std::nullopt;
    return static_cast<int64_t>(std::min(*count * static_cast<double>(unit), kLargest));
  }
  return python_integer(text);
}

}  // namespace accelplan
