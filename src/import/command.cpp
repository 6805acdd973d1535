#include "import/command.hpp"

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "import/unknown.hpp"
#include "launch/process.hpp"
#include "launch/secrets.hpp"
#include "serve/engines/llama_cpp.hpp"

namespace accelplan {
namespace {

// They run the rest of the line. "run" is uv's.
constexpr std::string_view kWrappers[] = {"env", "exec", "nohup", "uv", "run"};

// Where its arguments begin, or 0 for a command that does not start so.
size_t match_start(std::span<const std::string> words, std::string_view start) {
  if (words.empty() || !start.starts_with(program_of(words[0]))) return 0;
  size_t at = 0;
  for (const std::string_view wanted : split_words(start)) {
    if (wanted == "MODEL") break;
    // Python's own switches, such as -u.
    while (wanted == "-m" && at < words.size() && words[at] != "-m" && words[at].starts_with('-')) ++at;
    if (at == words.size() || wanted != (at == 0 ? program_of(words[at]) : words[at])) return 0;
    ++at;
  }
  return at;
}

class CommandReader {
 public:
  explicit CommandReader(EngineCommand &command) : command_(command), words_(command.words) {}

  void read() {
    size_t &program = command_.program;
    while (program < words_.size() && (!variable_set_by(words_[program]).empty() ||
                                       std::ranges::count(kWrappers, program_of(words_[program])) > 0)) {
      ++program;
    }
    command_.first_argument = read_start();
    if (parser().engine == kGgufEngine) command_.llama.emplace();
    for (size_t at = 0; at < program; ++at) read_variable(at);
    arguments_ = parser().parse(words_, command_.first_argument);
    for (const ParsedArgument &argument : arguments_) read_argument(argument);
    if (command_.llama) values_ = read_llama_flags(command_, llama_flags_);
    set_options();
  }

 private:
  const EngineParser &parser() const { return *command_.parser; }

  size_t read_start() {
    if (const auto start = find_engine_start(words_.subspan(command_.program))) {
      command_.parser = start->parser;
      takes_bare_model_ = start->takes_bare_model;
      return command_.program + start->first_argument;
    }
    std::vector<std::string_view> starts;
    for (const EngineParser &each : engine_parsers()) {
      for (const std::string &start : each.starts)
        starts.push_back(std::string_view(start).substr(0, start.find(" MODEL")));
    }
    const bool is_one_text = words_.size() == 1 && contains(words_[0], " ");
    const bool is_container = std::ranges::count(words_, "docker") > 0;
    fail(Status::unsupported, "unknown_command", "the command must start with one of: {}{}", join(starts, "; "),
         is_one_text    ? ". Give it as separate words, with no quotes around the whole"
         : is_container ? ". Save a docker run in a file, and check that"
                        : "");
  }

  void read_variable(size_t at) {
    const std::string &word = words_[at];
    const std::string_view name = variable_set_by(word);
    if (name.empty()) return;
    if (const ParserFlag *flag = parser().whole_flag(text_named(parser().flag_variables, name))) {
      read_argument({flag, name, std::string_view(word).substr(name.size() + 1), false, at, at + 1});
    }
    if (is_visibility_variable(name)) command_.options.env.push_back(word);
    if (name == parser().long_context_variable) {
      const std::string value = to_lower(word.substr(name.size() + 1));
      command_.may_exceed_context = value == "1" || value == "true";
    }
    if (std::ranges::count(parser().memory_variables, name) > 0 || name == parser().partition_variable) {
      add_unread(name);
    }
  }

  void read_argument(const ParsedArgument &argument) {
    if (read_unknown(argument)) return;
    if (argument.typed.empty()) return read_bare_word(argument);
    if (argument.flag == nullptr) return add_unread(argument.typed);
    const ParserFlag &flag = *argument.flag;
    // The last one counts.
    if (!argument.is_dotted)
      std::erase_if(command_.unread, [&](const auto &unread) { return unread.name == flag.name; });
    if (flag.row != nullptr && !flag.row->keys.empty()) return read_keys(argument);
    if (flag.bearing == Bearing::sets_option) return read_setting(argument);
    const std::string value = argument.is_dotted ? "" : checked_value(flag, argument.value);
    if (flag.bearing == Bearing::none) return;
    if (flag.row != nullptr) {
      if (is_word_of(value, flag.row->neutral)) return;
      command_.may_exceed_context |= flag.row->option == "model" || flag.row->option == "config";
    }
    add_unread(flag.name, flag.bearing);
  }

  // True when that is all there is to read of it.
  bool read_unknown(const ParsedArgument &argument) {
    const auto words = words_.subspan(argument.first, argument.end - argument.first);
    const auto unknown = std::ranges::find_if(words, has_unknown);
    if (unknown == words.end()) return false;
    const ParserFlag *flag = argument.flag;
    const bool is_model = flag != nullptr ? flag->name == parser().model_flag
                                          : argument.first == command_.first_argument && takes_bare_model_;
    if (is_model && !has_unknown(argument.typed)) return false;
    // After a list's first value, it may as well be more flags.
    if (flag == nullptr || unknown - words.begin() > 1) add_unread(describe_unknown(*unknown));
    if (flag == nullptr || flag->bearing == Bearing::none) return true;
    add_unread(flag->name, flag->bearing == Bearing::sets_option ? Bearing::memory : flag->bearing);
    command_.unknown.emplace_back(flag->name, *unknown);
    if (flag->bearing == Bearing::sets_option) command_.settings.push_back({flag, argument.first, argument.end});
    return true;
  }

  // It is never quoted, since it may be the rest of a secret.
  void read_bare_word(const ParsedArgument &argument) {
    if (!takes_bare_model_ || command_.bare_model || !command_.model.empty() || argument.value.starts_with('-')) {
      fail(Status::invalid_argument, "bad_argument",
           "{} would refuse word {} of the command, which belongs to no flag; look for a stray backslash, a dash in "
           "place of a hyphen, or a flag and its value in one item of a list",
           parser().title, argument.first + 1);
    }
    command_.bare_model = argument.first;
    command_.model = argument.value;
  }

  void read_setting(const ParsedArgument &argument) {
    const ParserFlag &flag = *argument.flag;
    const DialectFlag &row = *flag.row;
    if (argument.is_dotted) refuse(flag, "one value, and no keys");
    if (command_.llama) {
      command_.settings.push_back({&flag, argument.first, argument.end});
      llama_flags_.emplace_back(flag.name, checked_value(flag, argument.value));
      return;
    }
    if (row.option == "model-path") {
      if (command_.bare_model && has_unknown(command_.model)) {
        add_unread(describe_unknown(command_.model));
        command_.bare_model.reset();
      }
      if (command_.bare_model) fail(Status::invalid_argument, "bad_argument", "{} names a second model", flag.name);
      command_.model = argument.value;
      return;
    }
    command_.settings.push_back({&flag, argument.first, argument.end});
    if (!row.only_with.empty() && !is_given(row.only_with)) return add_unread(flag.name);

    const std::string word = flag.takes == Takes::text ? std::string(argument.value) : to_lower(trim(argument.value));
    const auto meaning = std::ranges::find_if(
        row.means, [&](const NamedText &known) { return known.first == word || known.first == argument.value; });
    std::string value;
    if (meaning != row.means.end()) {
      value = meaning->second;
    } else if (is_word_of(word, row.unplanned)) {
      add_unread(flag.name);
    } else if (flag.takes == Takes::text && !row.means.empty()) {
      refuse_word(flag, word);
    } else {
      value = checked_value(flag, argument.value);
    }
    if (!row.implies.empty() && value != "1") set_flag(values_, row.implies, "true");
    if (!row.unit.empty() && !value.empty()) value += row.unit;
    if (row.only_enables && !value.empty() && !text_named(values_, row.option).empty()) return;
    if (row.option == "quant") command_.quantization = meaning != row.means.end() && value.empty() ? "" : word;
    set_flag(values_, row.option, std::move(value));
  }

  // A flag that takes a JSON object, whole or a key at a time.
  void read_keys(const ParsedArgument &argument) {
    const ParserFlag &flag = *argument.flag;
    command_.settings.push_back({&flag, argument.first, argument.end});
    if (argument.is_dotted) return read_key(flag, argument.typed.substr(argument.typed.find('.') + 1), argument.value);
    std::optional<Document> document;
    try {
      document = Document::from_json(argument.value, flag.name);
    } catch (const Error &error) {
      if (error.status() == Status::no_memory) throw;
    }
    if (!document || !document->root().is(NodeKind::object)) refuse(flag, "a JSON object, in single quotes");
    for (const Node member : document->root()) {
      if (member.is(NodeKind::object) || member.is(NodeKind::list)) {
        add_unread(flag.name);
      } else if (member) {
        read_key(flag, member.key(), member.text());
      }
    }
  }

  void read_key(const ParserFlag &flag, std::string_view key, std::string_view text) {
    const DialectFlag &row = *flag.row;
    const auto known = std::ranges::find(row.keys, key, &NamedText::first);
    if (known == row.keys.end() || is_word_of(text, row.unplanned)) return add_unread(flag.name);
    if (known->second.empty()) return;
    const bool is_word = known->second == row.option;
    const std::string_view meaning = is_word ? text_named(row.means, text.ends_with("_mtp") ? "mtp" : text) : "";
    set_flag(values_, known->second, std::string(meaning.empty() ? text : meaning));
  }

  // Settings that mean something else beside another.
  void reconcile() {
    const auto is_set = [&](std::string_view option) { return !text_named(values_, option).empty(); };
    if (text_named(values_, "draft") == "[ngram]" || text_named(values_, "draft") == "ngram") {
      set_flag(values_, "draft", "");
      set_flag(values_, "speculate", "ngram");
    }
    // With a method that we do not plan, the rest of its settings are unread too.
    const bool lacks_method = !is_set("speculate") && (!is_set("draft") || is_unread("speculate"));
    if (lacks_method) std::erase_if(values_, [](const NamedText &each) { return each.first.starts_with("draft"); });
    if (!is_set("adapters")) set_flag(values_, "adapter-rank", "");
  }

  // Such an engine's tp and batch are those of all its replicas together.
  void divide_among_replicas() {
    Options &options = command_.options;
    const int64_t replicas = options.dp_attention == true ? options.dp.value_or(1) : 1;
    if (options.tp.value_or(1) % replicas != 0) {
      fail(Status::invalid_argument, "bad_argument", "{} must divide tp ({}) under dp attention, and {} does not",
           command_.flag_for("dp"), options.tp.value_or(1), replicas);
    }
    for (auto *total : {&options.tp, &options.max_seqs, &options.max_batched_tokens}) {
      if (*total) *total = std::max<int64_t>(1, **total / replicas);
    }
  }

  bool is_unread(std::string_view option) const {
    return std::ranges::count(command_.unread, command_.flag_for(option), &EngineCommand::Unread::name) > 0;
  }

  // A number is given as we write it.
  std::string checked_value(const ParserFlag &flag, std::string_view text) const {
    if (flag.takes == Takes::real) {
      if (const auto number = parse_real(trim(text))) return format("{}", *number);
      if (text != "inf") refuse(flag, "a number", text);
    } else if (flag.takes == Takes::integer || flag.takes == Takes::length) {
      const bool is_length = flag.takes == Takes::length;
      if (const auto number = is_length ? parser().length_of(text) : python_integer(text)) return format("{}", *number);
      refuse(flag, is_length ? "a whole number, such as 4096 or 32k" : "a whole number", text);
    }
    return std::string(text);
  }

  void set_options() {
    reconcile();
    for (auto &[option, value] : values_) {
      const std::string_view flag = command_.flag_for(option);
      if (option == "context" && value == "auto") {
        command_.fits_context = true;
        continue;
      }
      if (value.empty()) continue;
      const auto count = parse_integer(value);
      if (count && *count < 1 && (option == "expert-parallel" || option == "nodes")) {
        fail(Status::invalid_argument, "bad_argument", "{} must be at least 1, not {}", flag, *count);
      }
      // An engine may count the ranks that share the experts, where ours are all of tp's.
      if (count && option == "expert-parallel") {
        if (*count > 1 && value != text_named(values_, "tp")) add_unread(flag);
        value = *count > 1 ? "true" : "false";
      }
      try {
        set_option(command_.options, option, value);
      } catch (const Error &error) {
        fail(error.status(), "bad_argument", "{}: {}", flag, error.detail());
      }
    }
    divide_among_replicas();
  }

  bool is_given(std::string_view name) const {
    return std::ranges::any_of(arguments_, [&](const ParsedArgument &each) {
      return each.flag != nullptr && each.flag->name == name && each.value != "false";
    });
  }

  void add_unread(std::string_view name, Bearing bearing = Bearing::memory) {
    if (std::ranges::count(command_.unread, name, &EngineCommand::Unread::name) > 0) return;
    command_.unread.push_back({std::string(name), bearing});
  }

  [[noreturn]] void refuse(const ParserFlag &flag, std::string_view expected,
                           std::optional<std::string_view> text = std::nullopt, std::string_view hint = "") const {
    const bool shows_text = text && !is_secret("", *text, {});
    fail(Status::invalid_argument, "bad_argument", "{} in {} takes {}{}{}", flag.name, parser().title, expected,
         shows_text ? ", not " + quote(*text) : "", hint);
  }

  [[noreturn]] void refuse_word(const ParserFlag &flag, std::string_view word) const {
    std::vector<std::string_view> planned, all = split_words(flag.row->unplanned);
    for (const NamedText &known : flag.row->means) planned.emplace_back(known.first);
    const std::string expected = format("{} {}", all.empty() ? "one of" : "a word such as", join(planned, ", "));
    all.insert(all.begin(), planned.begin(), planned.end());
    refuse(flag, expected, word, did_you_mean(word, all));
  }

  EngineCommand &command_;
  std::span<const std::string> words_;
  std::vector<ParsedArgument> arguments_;
  NamedTexts values_;  // of our options; empty for the engine's default
  NamedTexts llama_flags_;
  bool takes_bare_model_ = false;
};

}  // namespace

std::string_view program_of(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("python") ? "python" : name;
}

std::string_view variable_set_by(std::string_view word) {
  const std::string_view name = word.substr(0, word.find('='));
  return name.size() < word.size() && is_variable_name(name) ? name : std::string_view();
}

std::optional<EngineStart> find_engine_start(std::span<const std::string> words) {
  for (const EngineParser &parser : engine_parsers()) {
    for (const std::string &start : parser.starts) {
      if (const size_t first = match_start(words, start)) return EngineStart{&parser, first, start.ends_with("MODEL")};
    }
  }
  return std::nullopt;
}

std::string_view EngineCommand::flag_for(std::string_view option) const {
  const auto found = std::ranges::find_if(settings, [&](const Setting &each) {
    return each.flag->row->option == option || std::ranges::count(each.flag->row->keys, option, &NamedText::second) > 0;
  });
  return found != settings.end() ? std::string_view(found->flag->name) : std::string_view();
}

std::vector<std::string> EngineCommand::unread_names(bool has_states, bool has_encoders) const {
  std::vector<std::string> names;
  for (const auto &[name, bearing] : unread) {
    if ((bearing != Bearing::states || has_states) && (bearing != Bearing::encoders || has_encoders))
      names.push_back(name);
  }
  return names;
}

EngineCommand read_command(std::vector<std::string> words) {
  EngineCommand command{.words = std::move(words)};
  CommandReader(command).read();
  return command;
}

}  // namespace accelplan
