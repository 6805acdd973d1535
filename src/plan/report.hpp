#pragma once

#include "base/named_texts.hpp"
#include "plan/plan.hpp"

namespace accelplan {

// Estimates. docs/engines.md gives the method, and docs/accuracy.md its error.
struct Speed {
  double total_tokens_per_s = 0;
  std::optional<double> decode_tokens_per_s, peak_tokens_per_s, first_token_s, decode_median_error, error;
  std::optional<int64_t> prompt_tokens;
  std::optional<double> step_s, step_median_error, mfu;
};

// A plan in its engine's or its framework's own terms.
struct JobSettings {
  std::vector<std::string> arguments;  // for the engine after its model, or for the training script
  NamedTexts env;
  // Of serving.
  std::string model, revision;    // empty when the plan knows no checkpoint
  std::string checkpoint_format;  // when the plan is of another checkpoint than the model's own
  std::string host;               // that the server listens on
  // Of training.
  std::string file_name, file_text;  // a config; both empty when there is none
  std::string file_variable;         // that must hold the file's path; may be empty
  std::vector<std::string> notes;    // what the script must do itself, since no setting does
};

// What matches a plan in Ollama.
struct OllamaSettings {
  std::string from, projector;  // empty when the plan knows no such file
  NamedTexts env, parameters;   // of its server, and of a Modelfile
  std::vector<std::string> unmatched;
};

inline constexpr const char *kLoopback = "127.0.0.1";

// What serving or training works out from a plan.
struct PlanDetails {
  Options options;  // as resolved: passed back, they give this plan
  int64_t max_context = 0;
  std::optional<Speed> speed;
  std::vector<LoadPoint> load_curve;  // from light to full
  std::optional<double> usd_per_hour;
  std::optional<double> hours, usd;  // of training on the tokens that the options name

  std::optional<double> max_concurrency;             // the pools of all replicas, over one sequence
  std::vector<std::pair<int64_t, double>> capacity;  // the same, by context
  int64_t max_sequences = 0;                         // that really run at once
  int64_t kv_needed_bytes = 0, request_blocks = 0, block_bytes = 0;

  // Of training: what the tightest device would hold under PyTorch's allocator, by default and with expandable
  // segments.
  int64_t reserved_bytes = 0, expandable_bytes = 0;
  std::string runs_under;

  JobSettings job;
  OllamaSettings ollama;
  std::vector<std::string> assumptions;  // what the ledger does not count
  std::vector<std::string> warnings;
  std::string layout_words, caveats;  // for a remedy that leads here: "tp 4, pp 2" and "; very slow"
};

// The details that serving and training share. The engine's own warnings go between the hardware's and the model's.
PlanDetails common_details(const Plan &plan, Goal default_goal, std::span<const std::string> engine_warnings);

// Flags that, in place of the given ones, make a plan fit with room.
struct Remedy {
  std::string message;
  NamedTexts options, hardware;
  bool changes_quality = false;
  bool needs_checkpoint = false;
};

// Another mesh that fits, and is the best for another goal.
struct Alternative {
  const char *purpose;
  MeshAxes mesh;
  PlanDetails details;
};

// All that a plan's JSON, page and launch are made from. data/schemas/plan.json describes the members.
struct PlanReport : Plan {
  PlanDetails details;
  std::vector<Remedy> remedies;  // the smallest changes first; empty for a plan that fits
  std::vector<Alternative> alternatives;
  std::shared_ptr<const PlanReport> prefill_report;
  std::optional<int64_t> combined_devices;  // that would meet a disaggregated plan's load in one group
};

}  // namespace accelplan
