#include "catalog/typed_name.hpp"

#include <algorithm>
#include <vector>

#include "base/text.hpp"

namespace accelplan {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::pair<std::string_view, std::string_view> kBrands[] = {
    {"nvidia", "NVIDIA"}, {"geforce", "NVIDIA"}, {"tesla", "NVIDIA"}, {"rtx", "NVIDIA"},
    {"amd", "AMD"},       {"radeon", "AMD"},     {"instinct", "AMD"}, {"rx", "AMD"},
    {"intel", "Intel"},   {"arc", "Intel"},      {"apple", "Apple"},
};
constexpr std::string_view kForms[] = {"sxm", "pcie", "nvl"};
constexpr std::string_view kSizeUnitWords[] = {"gb", "gib", "g"};
// These tell no two cards apart.
constexpr std::string_view kIdleWords[] = {"gpu",      "graphics", "generation", "edition",
                                           "founders", "fe",       "blackwell",  "hopper"};

std::string with_spaces_between_words(std::string_view name) {
  std::string text = to_lower(name);
  for (const std::string_view mark : {"(r)", "(tm)", "®", "™", "\u00a0"}) {
    for (size_t at = 0; (at = text.find(mark, at)) != std::string::npos;) {
      text.replace(at, mark.size(), mark.size(), ' ');
    }
  }
  std::ranges::replace_if(text, [](char c) { return contains("-_()", {&c, 1}); }, ' ');
  return text;
}

// Removes the brands that start the word, as in "teslav100", and gives their maker.
std::string_view take_brands(std::string_view &word) {
  std::string_view maker;
  for (const auto &[brand, vendor] : kBrands) {
    if (!word.starts_with(brand)) continue;
    word.remove_prefix(brand.size());
    maker = vendor;
  }
  return maker;
}

// Removes the form that ends the word, as in "a100sxm4".
std::string_view take_form(std::string_view &word) {
  const std::string_view stem = word.substr(0, word.size() - (!word.empty() && is_digit(word.back()) ? 1 : 0));
  for (const std::string_view form : kForms) {
    if (!stem.ends_with(form)) continue;
    word = stem.substr(0, stem.size() - form.size());
    return form;
  }
  return {};
}

bool is_size_unit(std::string_view word) { return std::ranges::count(kSizeUnitWords, word) > 0; }

}  // namespace

std::string_view first_number(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_of("0123456789"), name.size()));
  return {name.begin(), std::ranges::find_if_not(name, is_digit)};
}

TypedName::TypedName(std::string_view name) {
  const std::string text = with_spaces_between_words(name);
  const auto words = split_words(text);
  for (size_t i = 0; i < words.size(); ++i) {
    std::string_view word = words[i];
    if (const auto maker = take_brands(word); !maker.empty()) vendor = maker;
    if (const auto ending = take_form(word); !ending.empty()) form = ending;

    const std::string_view digits = word.substr(0, word.find_first_not_of(kDigits));
    const bool is_bare = digits == word, unit_follows = is_bare && i + 1 < words.size() && is_size_unit(words[i + 1]);
    // Sites write "a100_80".
    const bool is_size = unit_follows || is_size_unit(word.substr(digits.size())) || (is_bare && !number.empty());
    if (!digits.empty() && is_size && !gb) {
      gb = parse_real(digits).value_or(0);
      if (unit_follows) ++i;
    } else if (word == "nvlink") {
      has_nvlink = true;
    } else if (std::ranges::count(kIdleWords, word) == 0) {
      model += word == "mobile" ? "laptop" : word;
      if (number.empty()) number = first_number(word);
    }
  }
}

}  // namespace accelplan
