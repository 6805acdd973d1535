#include "script.hpp"

#include <accelplan/base.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <iomanip>

namespace {

constexpr int32_t kUntouched = -7777;
char untouched_mark;

template <typename Enum>
Enum read_enum(std::istream &input) {
  int number = 0;
  input >> number;
  return static_cast<Enum>(number);
}

Argument read_argument(std::istream &input) {
  Argument argument;
  size_t texts = 0, integers = 0;
  input >> argument.is_output;
  argument.kind = read_enum<Kind>(input);
  input >> argument.integer >> argument.real >> texts >> integers;
  while (texts-- > 0) input >> std::quoted(argument.texts.emplace_back());
  while (integers-- > 0) input >> argument.integers.emplace_back();
  return argument;
}

// What an argument points to.
struct Storage {
  int32_t int32 = kUntouched;
  Word word{kUntouched, kUntouched, &untouched_mark};
  std::vector<int64_t> integers;
  std::vector<const char *> texts;

  Word input(const Argument &argument, const std::vector<void *> &slots) {
    for (const std::string &text : argument.texts) texts.push_back(text.c_str());
    integers = argument.integers;
    switch (argument.kind) {
      case Kind::text: return {.pointer = const_cast<char *>(texts[0])};
      case Kind::texts: return {.pointer = static_cast<void *>(texts.data())};
      case Kind::integers: return {.pointer = integers.data()};
      case Kind::handle: return {.pointer = slots.at(argument.integer)};
      default: return {argument.integer, argument.real};
    }
  }

  void *output(const Argument &argument) {
    switch (argument.kind) {
      case Kind::int32: return &int32;
      case Kind::integer: return &word.integer;
      case Kind::real: return &word.real;
      case Kind::integers: integers.assign(argument.integer, kUntouched); return integers.data();
      default: return static_cast<void *>(&word.pointer);
    }
  }
};

// Control characters stay as they are, which script.py allows.
std::string json_text(const void *text) {
  if (text == nullptr) return "null";
  if (text == &untouched_mark) return std::to_string(kUntouched);
  std::string json = "\"";
  for (const char *next = static_cast<const char *>(text); *next != '\0'; ++next) {
    if (*next == '"' || *next == '\\') json += '\\';
    json += *next;
  }
  return json + '"';
}

std::string json_word(Kind kind, const Word &word) {
  char digits[32];
  switch (kind) {
    case Kind::nothing: return "null";
    case Kind::real: return {digits, std::to_chars(std::begin(digits), std::end(digits), word.real).ptr};
    case Kind::integer:
    case Kind::int32: return std::to_string(word.integer);
    default: return json_text(word.pointer);
  }
}

std::string json_integers(const std::vector<int64_t> &integers) {
  std::string json = "[";
  for (const int64_t integer : integers) {
    if (integer != kUntouched) json += (json.size() > 1 ? "," : "") + std::to_string(integer);
  }
  return json + ']';
}

}  // namespace

Script::Script(const std::string &path) : path(path) {
  std::ifstream input(path, std::ios::binary);
  size_t call_count = 0;
  input >> slots >> call_count;
  calls.resize(call_count);
  for (Call &call : calls) {
    size_t argument_count = 0;
    call.phase = read_enum<Phase>(input);
    input >> call.name >> call.can_fail;
    call.result = read_enum<Kind>(input);
    input >> argument_count;
    while (argument_count-- > 0) call.arguments.push_back(read_argument(input));
  }
  if (!input) give_up(path + " is not a script");
}

std::string Run::attempt(const Call &call, const heap::Watcher *watcher) {
  std::vector<Storage> storage(call.arguments.size());
  std::vector<Word> words(call.arguments.size());
  for (size_t i = 0; i < words.size(); ++i) {
    const Argument &argument = call.arguments[i];
    words[i] = argument.is_output ? Word{.pointer = storage[i].output(argument)} : storage[i].input(argument, slots_);
  }
  heap::watch(watcher);
  const Word result = library_.call(call.name.c_str(), words.data());
  heap::watch(nullptr);

  const bool failed = call.can_fail && result.integer != ACCELPLAN_STATUS_OK;
  const bool ran_out = failed && result.integer == ACCELPLAN_STATUS_NO_MEMORY;
  std::string json = "[\"" + call.name + "\"," + json_word(call.result, result);
  for (size_t i = 0; i < words.size(); ++i) {
    const Argument &argument = call.arguments[i];
    if (!argument.is_output) continue;
    const Word &word = storage[i].word;
    const bool is_given = word.pointer != nullptr && word.pointer != &untouched_mark;
    const bool is_owned = argument.kind == Kind::handle || argument.kind == Kind::owned_text;
    if (is_owned && (ran_out ? word.pointer != nullptr : failed && is_given)) {
      give_up(call.name + " failed, and did not leave NULL in its output");
    }
    json += ',';
    if (argument.kind == Kind::handle) {
      slots_.at(argument.integer) = is_given ? word.pointer : nullptr;
      json += is_given ? "true" : json_text(word.pointer);
    } else if (argument.kind == Kind::error && is_given) {
      const auto text = [&](const char *getter) { return json_text(library_.call(getter, &word).pointer); };
      if (library_.call("accelplan_error_status", &word).integer != result.integer)
        give_up(call.name + ": two statuses");
      json += '[' + text("accelplan_error_reason") + ',' + text("accelplan_error_message") + ']';
      library_.call("accelplan_error_free", &word);
    } else if (argument.kind == Kind::integers) {
      json += json_integers(storage[i].integers);
    } else {
      json += argument.kind == Kind::int32 ? std::to_string(storage[i].int32) : json_word(argument.kind, word);
      if (argument.kind == Kind::owned_text && is_given) library_.call("accelplan_string_free", &word);
    }
  }
  if (failed && call.phase == Phase::setup) give_up(script_.path + ": the setup failed: " + json);
  return ran_out && watcher != nullptr ? "" : json + ']';
}

std::string Run::perform(Phase phase, const heap::Watcher *watcher) {
  std::string json = "[";
  for (const Call &call : script_.calls) {
    if (call.phase != phase) continue;
    const std::string outcome = attempt(call, watcher);
    if (outcome.empty()) watcher = nullptr;
    json += (json.size() > 1 ? "," : "") + (outcome.empty() ? attempt(call, nullptr) : outcome);
  }
  return json + ']';
}

std::string Run::work(const heap::Watcher *watcher) {
  const std::string trial = perform(Phase::trial, watcher);
  return '[' + trial + ',' + review() + ']';
}

bool Run::runs_out(const heap::Watcher &watcher) {
  return attempt(*std::ranges::find(script_.calls, Phase::trial, &Call::phase), &watcher).empty();
}

std::string Run::whole(const heap::Watcher *watcher) {
  set_up();
  std::string json = work(watcher);
  clean_up();
  return json;
}
