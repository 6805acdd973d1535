#include "launch/process.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace accelplan {

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char c) {
    return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'z') || contains("_-.,/:@+", {&c, 1});
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  return "'" + join(split(text, '\''), "'\\''") + "'";
}

std::string shell_command(const Process &process) {
  std::vector<std::string> words;
  words.reserve(process.env.size() + process.argv.size());
  for (const auto &[name, value] : process.env) words.push_back(name + "=" + shell_word(value));
  for (const std::string &argument : process.argv) words.push_back(shell_word(argument));
  return join(words, " ");
}

void write_process(JsonWriter &json, const Process &process) {
  json.object([&] {
    json.field("machine", process.machine).field("argv", process.argv);
    json.key("env").object([&] {
      for (const auto &[name, value] : process.env) json.field(name, value);
    });
    json.field("command", shell_command(process));
  });
}

}  // namespace accelplan
