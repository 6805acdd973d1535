#pragma once

#include <span>
#include <string>

#include "base/format.hpp"
#include "model/inventory.hpp"

// The axes of a mesh, and the rules that every engine and framework has for them.
namespace accelplan {

struct MeshAxes {
  int64_t tp = 1, pp = 1, dp = 1, cp = 1;
  int64_t ep = 1;  // ranks that one layer's experts are dealt over; it adds no ranks
  bool expert_parallel = false;
  int64_t servers = 1;  // that the dp replicas are divided among; each is started alone, on machines of its own

  int64_t ranks() const { return tp * pp * dp * cp; }
  int64_t server_dp() const { return dp / servers; }
  // "tp 4, pp 2".
  std::string words() const;
  bool operator==(const MeshAxes &) const = default;
};

// False, having explained in `why` if that is given: a search asks too often to build every message.
template <typename... Args>
bool refuse_mesh(std::string *why, fmt::format_string<const Args &...> pattern, const Args &...args) {
  if (why != nullptr) *why = format_arguments(pattern, fmt::make_format_args(args...));
  return false;
}

// Whether the parts of a model can be split along one axis.
struct AxisSplit {
  std::string_view axis;
  int64_t size;
  std::string *why;

  bool divides(int64_t count, std::string_view what) const;
  bool splits_heads(const Block &block, bool copies_kv_heads) const;
  bool splits_mixer(const Block &block) const;
  bool splits_layers(const Stack &stack) const;
};

bool has_experts(const Stack &stack);
bool has_cache(const Stack &stack, CacheKind kind);

// The stages that take the layers which a pipeline leaves over.
enum class SpareLayers : uint8_t { first, before_last, last };
inline constexpr std::string_view kSpareLayersNames[] = {"first", "before_last", "last"};
constexpr std::span<const std::string_view> choices_of(SpareLayers /*tag*/) { return kSpareLayersNames; }

int64_t stage_layers(const Stack &stack, int64_t pp, int64_t stage, SpareLayers rule);

}  // namespace accelplan
