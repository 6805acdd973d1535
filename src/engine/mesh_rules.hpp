#pragma once

#include <cstdint>
#include <string>

#include "base/format.hpp"
#include "engine/workload.hpp"

// Which meshes an engine accepts, and how it divides a model over them.
namespace accelplan {

// False, having explained in `why` if that is given: a search asks too often to build every message.
template <typename... Args>
bool refuse_mesh(std::string *why, fmt::format_string<const Args &...> pattern, const Args &...args) {
  if (why != nullptr) *why = format_arguments(pattern, fmt::make_format_args(args...));
  return false;
}

// Each is true when the engine accepts that much of a mesh. When not, it explains in `why`, if that is given.
bool accepts_tp(const Workload &workload, int64_t tp, std::string *why = nullptr);
bool accepts_pp(const Workload &workload, int64_t pp, std::string *why = nullptr);
bool accepts_experts(const Workload &workload, const Parallel &parallel, std::string *why = nullptr);
bool accepts_machines(const EngineProfile &engine, const Parallel &parallel, int64_t machines,
                      std::string *why = nullptr);

// Some models insist on an even deal, so expert parallelism that the user has not asked for is always even.
bool deals_experts_evenly(const Workload &workload, const Parallel &parallel);

inline bool tp_crosses_machines(const Parallel &parallel, int64_t machines) {
  return parallel.ranks() / machines % parallel.tp != 0;
}

// The ranks that one layer's experts are spread over.
inline int64_t expert_ranks(const EngineProfile &engine, const Parallel &parallel) {
  return engine.experts_span_replicas ? parallel.tp * parallel.dp : parallel.tp;
}

// The layers of one pipeline stage when the engine is left to divide them.
int64_t default_stage_layers(const EngineProfile &engine, int64_t layers, int64_t pp, int64_t stage);

}  // namespace accelplan
