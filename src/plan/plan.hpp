#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plan/stage_ledger.hpp"

// What serving and training plans have in common.
namespace accelplan {

// For a model that states no longest context, for training, and for showing how far from fitting a model is.
inline constexpr int64_t kPlainContext = 2048;
inline constexpr int64_t kLongestContext = int64_t{1} << 30;

// What is asked.
struct PlanRequest {
  std::shared_ptr<const Model> model;
  std::shared_ptr<const Topology> topology;
  std::shared_ptr<const std::vector<FreeDevice>> free;  // a cluster's state; null for the topology's own
  Options options;
};

// Why a plan does not fit.
struct Reason {
  const char *code;
  std::string message;
  std::optional<int64_t> short_bytes;
};

// Flags that, in place of the given ones, make a plan fit with room.
struct Remedy {
  std::string message;
  NamedTexts options, hardware;
  bool changes_quality = false;
  bool needs_checkpoint = false;
};

enum class ContextSource : uint8_t { given, model, shortened, assumed };
inline constexpr std::string_view kContextSourceNames[] = {"given", "model", "shortened", "assumed"};

// What the device with the least room has beyond the need.
struct Slack {
  int64_t bytes = 0;  // negative when short
  size_t stage = 0;
};

struct MeshAxes {
  int64_t tp = 1, pp = 1, dp = 1, cp = 1, ep = 1;
  bool expert_parallel = false;

  int64_t ranks() const { return tp * pp * dp * cp; }
  bool operator==(const MeshAxes &) const = default;
};

// The hardware that a mesh takes.
struct Allotment {
  RankPlacement placement;
  const Accelerator *accelerator = nullptr;  // that the plan was resolved for
  std::optional<int32_t> slice;
  int64_t machines = 0;
};

// Estimates. data/schemas/plan.json describes each, and docs/accuracy.md gives the method and its measured error.
struct Speed {
  double total_tokens_per_s = 0;
  std::optional<double> decode_tokens_per_s, peak_tokens_per_s, first_token_s, decode_median_error;
  std::optional<int64_t> prompt_tokens;
  std::optional<double> step_s, step_median_error, mfu;
};

struct EngineLabel {
  std::string name, title, version, profile, fitted_on;
};

enum class Effort : uint8_t {
  any_fit,    // and the nearest mesh when there is none
  only_room,  // a plan with room, or null
};

class Plan;
using PlanMaker = std::shared_ptr<const Plan> (*)(PlanRequest &&, Effort);

// The answer. Remedies, alternatives and speed are worked out from it on request, since a scheduler rarely wants them.
class Plan {
 public:
  explicit Plan(PlanRequest &&asked);
  Plan(const Plan &) = delete;
  Plan &operator=(const Plan &) = delete;
  virtual ~Plan() = default;

  PlanRequest request;
  int64_t context = 0;
  ContextSource context_source = ContextSource::given;
  Slack slack;
  std::vector<Reason> reasons;
  std::vector<std::string> hardware_warnings;

  const Topology &topology() const { return *allotment().placement.topology; }
  // The device with the least room.
  const StageLedger &tightest_stage() const { return stages()[slack.stage]; }
  bool fits() const { return reasons.empty(); }
  // It fits by more than the error of the fitted lines.
  bool has_room() const { return fits() && slack.bytes >= error_bytes(); }
  // Those lines say nothing about this hardware.
  bool has_unknown_overheads() const;
  bool is_tight() const;
  std::optional<double> usd_per_hour() const;
  // Of going through the tokens that the options name.
  std::optional<double> hours() const;
  std::optional<double> usd() const;
  std::vector<std::string> warnings() const;

  // When nothing fits, these describe the nearest legal mesh.
  virtual const Allotment &allotment() const = 0;
  virtual MeshAxes axes() const = 0;
  virtual std::span<const StageLedger> stages() const = 0;
  virtual int64_t stage_of(int64_t rank) const = 0;
  // How far the fitted lines may be off.
  virtual int64_t error_bytes() const = 0;
  virtual int64_t max_context() const = 0;
  // Sequences that fit at once, over all replicas; empty for training.
  virtual std::optional<double> max_concurrency() const = 0;
  // Every planning option as resolved: passed back, they give this plan.
  virtual Options resolved_options() const = 0;
  // "tp 4, pp 2".
  virtual std::string layout_words() const;
  // What a remedy that leads to this plan must add, such as "; very slow".
  virtual std::string caveats() const { return {}; }
  virtual EngineLabel engine_label() const = 0;
  virtual std::optional<Speed> speed() const = 0;
  // The smallest changes first, each checked by planning it. Empty for a plan that fits.
  virtual std::vector<Remedy> remedies() const = 0;
  // What the ledger does not count.
  virtual std::vector<std::string> assumptions() const = 0;
  // The JSON members "serving" and "training", one of which is null.
  virtual void write_workload(JsonWriter &json) const = 0;
  // Makes more plans of this kind.
  virtual PlanMaker maker() const = 0;

 protected:
  virtual void add_warnings(std::vector<std::string> &warnings) const = 0;
};

// Options that fix what a search would choose.
inline constexpr std::string_view kPins[] = {
    "tp", "pp", "dp", "cp", "ep", "expert-parallel", "zero", "shard", "micro-batch", "recompute", "sequence-parallel"};

// False when there were none.
bool clear_pins(Options &options);

// Takes the hardware's warnings, and adds the reasons that no mesh can mend.
void check_request(Plan &plan, Hardware &hardware);

// Why a mesh of so many ranks finds no place on a pool.
Reason lack_of_devices(const DevicePool &pool, int64_t ranks);

// A context that we choose is a number that people would type; 0 when it would be too short to be of use.
int64_t round_context(int64_t tokens);

// Other meshes that fit, each the best for another goal.
struct Alternative {
  const char *purpose;
  std::shared_ptr<const Plan> plan;
};
std::vector<Alternative> plan_alternatives(const Plan &plan);

}  // namespace accelplan
