#pragma once

#include "import/command.hpp"
#include "import/hardware.hpp"
#include "import/logs/observed.hpp"
#include "plan/report.hpp"

namespace accelplan {

struct Engine;
struct TrainerJob;

// A command, with its plan once it has one.
struct CheckedJob {
  EngineCommand command;
  std::string model;  // as written, unless that shows a secret
  std::vector<std::string> unread;
  std::optional<Plan> plan;
  std::optional<int64_t> unheld_context;  // that the engine is started with, though its pool is smaller

  std::string engine, version;  // the second is empty unless its source gives the release
  std::string file;             // empty for a command
  int64_t line = 0;
  std::shared_ptr<const Catalog> catalog;  // that `hardware` points into
  AskedHardware hardware;
  std::optional<ObservedStart> observed;
  bool is_judged = false;
  bool is_from_buffer = false;                // whose text may be anybody's, and must open no file
  bool is_in_folder = false;                  // so that a refusal is its verdict, and no error
  std::string refusal;                        // why its engine or trainer would not take it
  std::shared_ptr<const TrainerJob> trainer;  // null for serving
};

// Whether the error is one that the job's own engine or trainer would give.
bool is_refusal(const Error &error);

// The engine's release, a reserve, a draft and the hardware's options: what a command does not decide.
bool applies_to_check(const OptionSpec &spec);
void check_given_options(const Options &given);
CheckedJob read_job(std::vector<std::string> words, const Options &given);
// Plans it as the engine would start it: nothing is searched, and no default is lowered.
void plan_job(CheckedJob &job, std::shared_ptr<const Model> model, std::shared_ptr<const Topology> topology,
              const Options &given);

// The job's own command with the remedy applied, for a shell. Variables stand for its secrets.
std::string fixed_command(const CheckedJob &job, const Plan &plan, const Remedy &remedy);

// Variables and words as a line for a shell, with variables for their secrets. `engine` is null for a trainer's.
std::string public_command(std::span<const std::string> before, std::span<const std::string> rest,
                           const Engine *engine);

// That its source gives it, or that its command joins.
int64_t machines_of(const CheckedJob &job);
// Of one replica, where its source says.
std::optional<int64_t> devices_of(const CheckedJob &job);

// Plans it with its source's release, and with its source's hardware when `topology` is null. With no model, only a job
// that lacks devices can be judged.
void judge_job(CheckedJob &job, std::shared_ptr<const Model> model, std::shared_ptr<const Topology> topology,
               Options given);
bool job_fits(const CheckedJob &job);

// What there is to say of a job, at its line.
struct Finding {
  enum class Severity : uint8_t { error, warning, note };
  Severity severity;
  const char *code;
  std::string message;
};
inline constexpr std::string_view kSeverityNames[] = {"error", "warning", "note"};
// An error when it has more ranks than devices, and a warning when it has fewer.
std::optional<Finding> device_finding(const CheckedJob &job);
std::vector<Finding> findings_of(const CheckedJob &job);

}  // namespace accelplan
