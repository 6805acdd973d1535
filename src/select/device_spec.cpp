#include "select/device_spec.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace accelplan {
namespace {

constexpr std::string_view kFullWidthComma = "\xEF\xBC\x8C";

[[noreturn]] void fail_spec_syntax(std::string_view text) {
  fail(Status::parse, "syntax",
       "cannot read {} as devices; write a count (4), ids (0,2 or 0-3; one id is 1,), UUIDs or all", quote(text));
}

void check_spec_size(int64_t size) {
  if (size > limits::kDevices) {
    fail(Status::limit, "not_available", "more devices are asked for than the limit of {}", limits::kDevices);
  }
}

size_t separator_size(std::string_view text) {
  if (text.front() == ',' || text.front() == ';' || is_space(text.front())) return 1;
  return text.starts_with(kFullWidthComma) ? kFullWidthComma.size() : 0;
}

std::optional<int64_t> read_id(std::string_view word) {
  if (const auto id = parse_integer(word)) return id;
  if (!word.empty() && std::ranges::all_of(word, is_digit)) {
    fail(Status::not_found, "not_available", "there is no device {}", quote(word));
  }
  return std::nullopt;
}

bool add_item(DeviceSpec &spec, std::string_view word) {
  if (equal_ignoring_case(word.substr(0, 4), "GPU-") || equal_ignoring_case(word.substr(0, 4), "MIG-")) {
    spec.uuids.push_back({spec.ids.size(), std::string(word)});
    spec.ids.push_back(-1);
    return true;
  }
  if (word.starts_with("cuda:")) word.remove_prefix(5);
  if (const auto id = read_id(word)) {
    spec.ids.push_back(*id);
    return true;
  }
  const size_t dash = word.find('-');
  if (dash == std::string_view::npos) return false;
  const auto first = read_id(word.substr(0, dash)), last = read_id(word.substr(dash + 1));
  if (!first || !last || *first > *last || !is_digit(word[dash + 1])) return false;
  check_spec_size(*last - *first);
  check_spec_size(std::ssize(spec.ids) + (*last - *first) + 1);
  for (int64_t step = 0; step <= *last - *first; ++step) spec.ids.push_back(*first + step);
  return true;
}

std::optional<int64_t> repeated_id(std::span<const int64_t> ids) {
  if (std::ranges::all_of(ids, [](int64_t id) { return id >= 0 && id < 64; })) {
    uint64_t seen = 0;
    for (const int64_t id : ids) {
      if ((seen >> id & 1) != 0) return id;
      seen |= uint64_t{1} << id;
    }
    return std::nullopt;
  }
  std::vector<int64_t> sorted(ids.begin(), ids.end());
  std::ranges::sort(sorted);
  const auto twice = std::ranges::adjacent_find(sorted);
  return twice != sorted.end() ? std::optional(*twice) : std::nullopt;
}

void append_first_ids(std::vector<int64_t> &ids, int64_t count) {
  if (count <= 0) return;
  check_spec_size(count);
  ids.resize(ids.size() + static_cast<size_t>(count));
  std::iota(ids.end() - count, ids.end(), 0);
}

std::string describe_supply(int64_t count) {
  if (count <= 0) return "no device is visible";
  return count == 1 ? "only device 0 is visible" : format("the visible devices are 0 to {}", count - 1);
}

}  // namespace

DeviceSpec DeviceSpec::from_text(std::string_view text) {
  std::string_view rest = trim(text);
  if (rest == "0") return {.form = Form::none, .is_bare_number = true};
  if (const auto count = read_id(rest)) {
    return {.form = *count == -1 ? Form::all : Form::count, .count = *count, .is_bare_number = true};
  }
  if (equal_ignoring_case(rest, "auto") || equal_ignoring_case(rest, "all")) return {};
  if (rest.empty()) fail_spec_syntax(text);
  if ((rest.front() == '[' && rest.back() == ']') || (rest.front() == '(' && rest.back() == ')')) {
    rest = trim(rest.substr(1, rest.size() - 2));
    if (rest.empty()) return {.form = Form::none};
  }

  DeviceSpec spec{.form = Form::list};
  spec.ids.reserve(std::min<size_t>(rest.size(), 16));
  while (!rest.empty()) {
    size_t size = separator_size(rest);
    if (size == 0) {
      while (size < rest.size() && separator_size(rest.substr(size)) == 0) ++size;
      if (!add_item(spec, rest.substr(0, size))) fail_spec_syntax(text);
      check_spec_size(std::ssize(spec.ids));
    }
    rest.remove_prefix(size);
  }
  return spec;
}

DeviceSpec DeviceSpec::from_count(int64_t count) {
  return {.form = count == 0 ? Form::none : count == -1 ? Form::all : Form::count, .count = count};
}

DeviceSpec DeviceSpec::from_ids(std::span<const int64_t> ids) {
  check_spec_size(std::ssize(ids));
  return {.form = ids.empty() ? Form::none : Form::list, .ids = {ids.begin(), ids.end()}};
}

std::vector<int64_t> resolve_spec(DeviceSpec spec, const DeviceSupply &supply) {
  using Form = DeviceSpec::Form;
  if (spec.form == Form::none) return {};
  if (!spec.uuids.empty()) {
    fail(Status::not_found, "not_available", "{} is a UUID, and only a topology knows the devices' UUIDs",
         quote(spec.uuids.front().prefix));
  }
  std::vector<int64_t> ids = std::move(spec.ids);
  if (spec.form == Form::all) {
    append_first_ids(ids, supply.gpus);
    append_first_ids(ids, supply.mps);
  }
  const int64_t wanted = spec.form == Form::count ? spec.count : std::ssize(ids);
  const int64_t available = std::max(supply.gpus, supply.mps);
  if (wanted <= 0) {
    fail(Status::not_found, "none_available", "devices are asked for, but {}",
         spec.form == Form::all ? "none is visible" : "the request names none; write 0 for no devices");
  }

  // Under torchelastic each process may see only its own device, while the request describes the whole job.
  const bool unchecked = supply.torchelastic && wanted > 1 && available == 1 && std::min(supply.gpus, supply.mps) <= 0;
  if (!unchecked) {
    if (const auto twice = repeated_id(ids)) {
      fail(Status::invalid_argument, "duplicate", "device {} is asked for twice", *twice);
    }
    if (available < 0) fail(Status::invalid_argument, "no_device_kind", "neither CUDA nor MPS devices are included");
    if (spec.form == Form::count && wanted > available) {
      fail(Status::not_found, "not_available", "a count of {} is asked for, but {}", wanted,
           describe_supply(available));
    }
    for (const int64_t id : ids) {
      if (id < 0 || id >= available) {
        fail(Status::not_found, "not_available", "there is no device {}: {}", id, describe_supply(available));
      }
    }
  }
  if (spec.form == Form::count) append_first_ids(ids, wanted);
  return ids;
}

std::string count_or_index_warning(const DeviceSpec &spec, int64_t available) {
  if (spec.is_bare_number && spec.form == DeviceSpec::Form::none && available > 0) {
    return R"("0" is a count and selects no device; for device 0 write "0,")";
  }
  if (spec.is_bare_number && spec.count == 1 && available > 1) {
    return R"("1" is a count and selects device 0; for device 1 write "1,")";
  }
  return {};
}

}  // namespace accelplan
