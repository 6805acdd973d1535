#include "mesh/rank_orders.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace accelplan {
namespace {

constexpr std::string_view kMegatronOrder = "tp-cp-ep-dp-pp", kVllmOrder = "tp-pcp-pp-dp";

int64_t size_named(std::span<const Axis> sizes, std::string_view name) {
  const auto found = std::ranges::find(sizes, name, &Axis::name);
  return found != sizes.end() ? found->size : 1;
}

// Both `order` and the engine's own list the fastest axis first.
std::vector<Axis> engine_axes(std::string_view engine, std::string_view own_order, std::span<const Axis> sizes,
                              std::string_view order) {
  const std::vector<std::string_view> known = split(own_order, '-');
  const auto check_known = [&](std::string_view name) {
    if (std::ranges::count(known, name) > 0) return;
    fail(Status::not_found, "unknown_axis", "{} has no axis {}; its axes are {}", engine, quote(name), own_order);
  };
  for (const Axis &axis : sizes) {
    if (axis.name.empty()) {
      fail(Status::invalid_argument, "axis_order", "an order needs named axes, as in dp=2,tp=4; {} has {}", engine,
           own_order);
    }
    check_known(axis.name);
    if (std::ranges::count(sizes, axis.name, &Axis::name) > 1) {
      fail(Status::invalid_argument, "duplicate", "two axes are named {}", quote(axis.name));
    }
  }
  std::vector<std::string_view> names = split(order, '-');
  std::ranges::for_each(names, check_known);
  for (const std::string_view name : known) {
    if (std::ranges::count(names, name) > 0) continue;
    if (size_named(sizes, name) != 1) {
      fail(Status::invalid_argument, "axis_order", "{} is {}, but the order {} leaves it out", name,
           size_named(sizes, name), quote(order));
    }
    names.push_back(name);
  }
  std::vector<Axis> axes;
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    axes.push_back({std::string(*name), size_named(sizes, *name)});
  }
  return axes;
}

bool is_axis_name(std::string_view name) {
  return !name.empty() && std::ranges::none_of(name, [](char c) { return c == '-' || is_space(c); });
}

}  // namespace

std::vector<Axis> parse_axes(std::string_view text) {
  std::string_view rest = trim(text);
  if ((rest.starts_with('[') && rest.ends_with(']')) || (rest.starts_with('(') && rest.ends_with(')'))) {
    rest = trim(rest.substr(1, rest.size() - 2));
  }
  if (rest.ends_with(',')) rest.remove_suffix(1);
  const char separator = contains(rest, ",") || contains(rest, "=") ? ',' : 'x';
  if (std::ranges::count(rest, separator) >= limits::kRank) {
    fail(Status::limit, "too_large", "a mesh has at most {} axes", limits::kRank);
  }
  std::vector<Axis> axes;
  for (const std::string_view item : split(rest, separator)) {
    const size_t equals = item.find('=');
    const bool named = equals != std::string_view::npos;
    const std::string_view name = named ? trim(item.substr(0, equals)) : "";
    const auto size = parse_integer(trim(named ? item.substr(equals + 1) : item));
    if (!size || (named && !is_axis_name(name))) {
      fail(Status::parse, "syntax", "cannot read {} as a mesh; write dp=2,tp=4 (no hyphen in a name) or 2x4",
           quote(text));
    }
    axes.push_back({std::string(name), *size});
  }
  return axes;
}

std::vector<Axis> megatron_axes(std::span<const Axis> sizes, std::string_view order) {
  if (size_named(sizes, "cp") > 1 && size_named(sizes, "ep") > 1) {
    fail(Status::invalid_argument, "bad_shape",
         "Megatron has no grid with both cp and ep above 1: make one for attention and one for the experts");
  }
  return engine_axes("Megatron", kMegatronOrder, sizes, to_lower(order.empty() ? kMegatronOrder : order));
}

std::vector<Axis> vllm_axes(std::span<const Axis> sizes) { return engine_axes("vLLM", kVllmOrder, sizes, kVllmOrder); }

std::vector<Axis> arrange_axes(std::vector<Axis> axes, std::string_view order) {
  if (order.empty()) return axes;
  if (equal_ignoring_case(order, "vllm")) return vllm_axes(axes);
  return megatron_axes(axes, equal_ignoring_case(order, "megatron") ? "" : order);
}

}  // namespace accelplan
