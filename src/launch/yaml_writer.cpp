#include "launch/yaml_writer.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "launch/process.hpp"

namespace accelplan {
namespace {

constexpr std::string_view kYamlKeywords[] = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"};

// YAML 1.1 breaks lines at the first two, and its readers drop or refuse the others.
constexpr std::pair<std::string_view, std::string_view> kYamlEscapes[] = {
    {"\u2028", "\\u2028"}, {"\u2029", "\\u2029"}, {"\ufeff", "\\ufeff"}, {"\ufffe", "\\ufffe"},
    {"\uffff", "\\uffff"}, {"\n", "\\n"},         {"\"", "\\\""},        {"\\", "\\\\"},
};

bool is_plain_yaml(std::string_view text) {
  return !text.empty() && !is_digit(text.front()) && has_only_alphanumerics_and("/", text.substr(0, 1)) &&
         has_only_alphanumerics_and("_-./", text) && std::ranges::count(kYamlKeywords, to_lower(text)) == 0;
}

std::string yaml_scalar(std::string_view text) {
  if (is_plain_yaml(text)) return std::string(text);
  std::string quoted = "\"";
  while (!text.empty()) {
    const auto *escape =
        std::ranges::find_if(kYamlEscapes, [&](const auto &each) { return text.starts_with(each.first); });
    const bool is_high_control = text.size() > 1 && text[0] == '\xc2' && static_cast<unsigned char>(text[1]) < 0xa0;
    size_t taken = is_high_control ? 2 : 1;
    if (escape != std::end(kYamlEscapes)) {
      quoted += escape->second;
      taken = escape->first.size();
    } else if (is_high_control || is_control(text[0])) {
      quoted += format("\\x{:02x}", int{static_cast<unsigned char>(text[taken - 1])});
    } else {
      quoted += text[0];
    }
    text.remove_prefix(taken);
  }
  return quoted + "\"";
}

}  // namespace

void YamlWriter::write_key(std::string_view key) {
  text_.append(depth_, ' ');
  if (starts_item_) text_[text_.size() - 2] = '-';
  starts_item_ = false;
  text_ += yaml_scalar(key) + ":";
}

void YamlWriter::field(std::string_view key, std::string_view text) {
  write_key(key);
  text_ += format(" {}\n", yaml_scalar(text));
}

void YamlWriter::number(std::string_view key, int64_t value) {
  write_key(key);
  text_ += format(" {}\n", value);
}

void YamlWriter::flag(std::string_view key, bool value) {
  write_key(key);
  text_ += value ? " true\n" : " false\n";
}

void YamlWriter::list(std::string_view key, const std::vector<std::string> &texts) {
  write_key(key);
  text_ += texts.empty() ? " []\n" : "\n";
  for (const std::string &text : texts) text_ += format("{}- {}\n", std::string(depth_ + 2, ' '), yaml_scalar(text));
}

}  // namespace accelplan
