#include "model/gguf/files.hpp"

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/folder.hpp"
#include "base/text.hpp"

namespace accelplan {
namespace {

constexpr std::string_view kGgufEnding = ".gguf", kProjectorWord = "mmproj";
constexpr std::string_view kUsualTags[] = {"Q4_K_M", "Q8_0"};
// In the names of files that lie beside a model.
constexpr std::string_view kCompanions[] = {kProjectorWord, "imatrix", "mtp-", "dflash-", "eagle3-", "dspark-"};

// NAME-00002-of-00003.gguf, or NAME.gguf, which is the first of one.
struct GgufSeries {
  std::string_view start, ending;
  int64_t number = 1, count = 1;

  explicit GgufSeries(std::string_view path) : start(path) {
    if (!has_gguf_name(path)) return;
    ending = path.substr(path.size() - kGgufEnding.size());
    start.remove_suffix(ending.size());
    constexpr std::string_view kForm = "-00000-of-00000";
    const std::string_view tail = start.substr(start.size() - std::min(start.size(), kForm.size()));
    if (!std::ranges::equal(tail, kForm, [](char c, char form) { return form == '0' ? is_digit(c) : c == form; }))
      return;
    const int64_t own = *parse_integer(tail.substr(1, 5)), all = *parse_integer(tail.substr(10));
    if (own < 1 || own > all) return;
    number = own;
    count = all;
    start.remove_suffix(tail.size());
  }

  std::string path_of(int64_t shard) const { return format("{}-{:05}-of-{:05}{}", start, shard, count, ending); }
};

std::string_view last_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool starts_a_model(std::string_view path) {
  return has_gguf_name(path) && GgufSeries(path).number == 1 &&
         std::ranges::none_of(kCompanions, [&](std::string_view word) { return contains(last_name(path), word); });
}

// As a whole word, so that F16 does not find BF16.
bool has_tag(std::string_view path, std::string_view tag) {
  const std::string text = '/' + to_lower(path), word = to_lower(tag);
  for (size_t at = 0; (at = text.find(word, at + 1)) != std::string::npos;) {
    if (contains("-./", text.substr(at - 1, 1)) && text.find_first_of(".-", at + word.size()) == at + word.size())
      return true;
  }
  return false;
}

std::string listed_models(std::span<const std::string> names, bool by_tag) {
  constexpr size_t kMostListed = 30;
  std::vector<std::string> words;
  for (const std::string &name : names) {
    if (!starts_a_model(name) || words.size() == kMostListed) continue;
    const std::string_view stem = gguf_stem(name);
    words.push_back(quote(by_tag ? stem.substr(stem.find_last_of("-.") + 1) : name));
  }
  return join(words, ", ");
}

// The first number of its tag.
int64_t bits_named(std::string_view path) {
  const std::string_view stem = gguf_stem(path), tag = stem.substr(stem.find_last_of("-.") + 1);
  const std::string_view rest(std::ranges::find_if(tag, is_digit), tag.end());
  return parse_integer({rest.begin(), std::ranges::find_if_not(rest, is_digit)}).value_or(0);
}

// Of those in the model's folder or above it, the nearest, and then the nearest in bits.
std::optional<int64_t> projector_for(std::string_view model, std::span<const std::string> names) {
  std::optional<std::tuple<int64_t, int64_t, int64_t>> best;
  for (int64_t index = 0; index < std::ssize(names); ++index) {
    const std::string_view name = names[index], folder = name.substr(0, name.size() - last_name(name).size());
    if (!has_gguf_name(name) || !contains(name, kProjectorWord) || !model.starts_with(folder)) continue;
    const std::tuple<int64_t, int64_t, int64_t> rank{-std::ssize(folder),
                                                     std::abs(bits_named(name) - bits_named(model)), index};
    if (!best || rank < *best) best = rank;
  }
  return best ? std::optional(std::get<2>(*best)) : std::nullopt;
}

[[noreturn]] void fail_missing_gguf(std::string_view path, const GgufSeries &series, int64_t shard) {
  fail_at({path}, Status::not_found, "missing_shard", "shard {} of {} is missing: {}", shard, series.count,
          valid_utf8(last_name(series.path_of(shard))));
}

}  // namespace

bool has_gguf_name(std::string_view path) {
  return path.size() >= kGgufEnding.size() &&
         equal_ignoring_case(path.substr(path.size() - kGgufEnding.size()), kGgufEnding);
}

std::string_view gguf_stem(std::string_view path) { return last_name(GgufSeries(path).start); }

std::vector<std::string> gguf_shards_beside(const std::string &path) {
  const GgufSeries series(path);
  std::error_code ignored;
  if (series.count == 1 || !std::filesystem::exists(path, ignored)) return {path};
  std::vector<std::string> paths;
  for (int64_t shard = 1; shard <= series.count; ++shard) {
    if (!std::filesystem::exists(paths.emplace_back(series.path_of(shard)), ignored))
      fail_missing_gguf(path, series, shard);
  }
  return paths;
}

std::vector<int64_t> choose_gguf_files(std::span<const std::string> names, std::string_view tag) {
  const auto tagged = [&](std::string_view word) {
    return std::ranges::find_if(names, [&](const auto &name) { return starts_a_model(name) && has_tag(name, word); });
  };
  auto model = tag.empty() ? names.end() : tagged(tag);
  if (has_gguf_name(tag)) model = std::ranges::find(names, tag);
  for (const std::string_view usual : kUsualTags) {
    if (tag.empty() && model == names.end()) model = tagged(usual);
  }
  if (tag.empty() && model == names.end()) model = std::ranges::find_if(names, starts_a_model);
  if (model == names.end()) {
    const std::string others = listed_models(names, /*by_tag=*/true);
    fail(Status::not_found, "no_such_file", "it has no GGUF model{}",
         others.empty() ? "" : format(" for {}; it has {}", quote(tag), others));
  }
  std::vector<int64_t> chosen;
  const GgufSeries series(*model);
  for (int64_t shard = 1; shard <= series.count; ++shard) {
    const auto found = series.count == 1 ? model : std::ranges::find(names, series.path_of(shard));
    if (found == names.end()) fail_missing_gguf(*model, series, shard);
    chosen.push_back(found - names.begin());
  }
  if (const auto projector = projector_for(*model, names)) chosen.push_back(*projector);
  return chosen;
}

std::vector<std::string> gguf_files_in(const std::string &folder) {
  std::vector<std::string> names;
  for (const std::string &name : list_folder_if_readable(folder)) {
    if (has_gguf_name(name)) names.push_back(name);
    for (const std::string &inner : list_folder_if_readable(format("{}/{}", folder, name))) {
      if (has_gguf_name(inner)) names.push_back(format("{}/{}", name, inner));
    }
  }
  return names;
}

std::string only_gguf_model(const std::string &folder, std::span<const std::string> names) {
  if (std::ranges::count_if(names, starts_a_model) > 1) {
    fail_at({folder}, Status::invalid_argument, "ambiguous_name", "this folder has several GGUF models; name one of {}",
            listed_models(names, /*by_tag=*/false));
  }
  // With none, reading another file says what is wrong.
  const auto model = std::ranges::find_if(names, starts_a_model);
  return std::filesystem::path(folder) / (model != names.end() ? *model : names.front());
}

}  // namespace accelplan
