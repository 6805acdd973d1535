// A job's verdict, from its plan and from what its source says of the hardware.
#include "base/checked.hpp"
#include "base/units.hpp"
#include "import/logs/replay.hpp"
#include "import/source.hpp"
#include "import/trainers/plan.hpp"
#include "import/typos.hpp"
#include "import/unknown.hpp"
#include "model/builder.hpp"
#include "serve/engine.hpp"
#include "serve/speculation.hpp"

namespace accelplan {
namespace {

using Severity = Finding::Severity;

// Null when the mesh is known.
const NamedText *unknown_axis(const CheckedJob &job) {
  for (const NamedText &unknown : job.command.unknown) {
    for (const std::string_view axis : {"tp", "pp", "dp"}) {
      if (job.command.flag_for(axis) == unknown.first) return &unknown;
    }
  }
  return nullptr;
}

int64_t ranks_of(const CheckedJob &job) {
  const Options &options = job.command.options;
  return checked_mul(options.tp.value_or(1), options.pp.value_or(1), options.dp.value_or(1));
}

std::string describe_dependence(const NamedText &unknown) {
  const std::string_view name = unknown_name(unknown.second);
  return format("{} depends on {}, which the file does not give{}", unknown.first, describe_unknown(unknown.second),
                name.empty() ? "" : format("; pass --set-env {}=VALUE", name));
}

bool has_logged_outcome(const CheckedJob &job) {
  return job.observed && job.observed->is_of_this_hardware && !job.observed->outcome.empty();
}

bool lacks_devices(const CheckedJob &job) {
  const auto finding = device_finding(job);
  return finding && finding->severity == Severity::error;
}

[[noreturn]] void fail_unknown(const CheckedJob &job, const char *reason, std::string_view what) {
  fail(Status::not_found, reason, "{}{}", job.observed ? explain_start(job) + ". To plan it, " : "", what);
}

// Null unless the topology is one whole card, of which the job's source asks for some number.
std::shared_ptr<const Topology> with_asked_count(const Topology &topology, const AskedHardware &asked) {
  if (!asked.devices || topology.device_count() != 1 || topology.machines().front().instance != nullptr) return nullptr;
  const Device &device = topology.device(0);
  if (device.accelerator == nullptr || device.accelerator->is_whole_machine() || !device.slices.empty()) return nullptr;
  return Topology::from_name(topology.catalog(), format("{}x{}", *asked.devices, device.accelerator->id));
}

std::shared_ptr<const Topology> topology_of_source(const CheckedJob &job) {
  const AskedHardware &asked = job.hardware;
  if (asked.instance != nullptr) return Topology::from_name(job.catalog, asked.instance->id);
  if (asked.card == nullptr) {
    fail_unknown(
        job, asked.is_scheduled || job.observed ? "unknown_hardware" : "local_hardware",
        format("name the hardware with --on, such as {}xH100, since this does not say exactly which card it runs on",
               asked.devices.value_or(8)));
  }
  const int64_t count = asked.devices.value_or(ceil_div(ranks_of(job), machines_of(job)));
  return Topology::from_name(job.catalog, asked.slice.empty() ? format("{}x{}", count, asked.card->id)
                                                              : format("{}/{}", asked.card->id, asked.slice));
}

// Once, for all the plans that a job takes.
void open_own_draft(const CheckedJob &job, Options &given) {
  if (given.draft || !job.command.options.draft) return;
  given.draft = job.command.options.draft;
  try {
    if (job.is_from_buffer) {
      ModelBuilder builder;
      builder.add_name(*given.draft);
      given.draft_model = std::make_shared<const Model>(builder.build());
    }
    open_draft(given);
  } catch (const Error &error) {
    if (error.status() != Status::not_found && error.status() != Status::io) throw;
    fail_unknown(job, "unknown_draft", format("name the draft model with --draft: {}", error.what()));
  }
}

// Moves the options that replace the job's own flags out of `given`.
void override_flags(CheckedJob &job, Options &given) {
  for (const OptionSpec &spec : kOptionSpecs) {
    if (applies_to_check(spec)) continue;
    const auto text = option_text(given, spec.name);
    if (!text) continue;
    if (job.trainer || !spec.scopes.has_any({OptionScope::plan, OptionScope::serving}))
      fail(Status::invalid_argument, "inapplicable_option", "{} does not apply to a check of this job", spec.name);
    set_option(job.command.options, spec.name, *text);
    clear_option(given, spec.name);
  }
}

// A later release may have the flag: about 2% of vLLM's and SGLang's are that near another. Far more of llama.cpp's
// are.
void refuse_mistyped_flag(const CheckedJob &job, const Options &given) {
  const std::vector<Typo> typos = job.trainer || job.command.llama ? std::vector<Typo>() : typos_of(job);
  if (typos.empty()) return;
  const ReleaseChoice engine = choose_engine(given.engine.value_or(job.engine));
  if (engine.number > parse_version(engine.release->newest)) return;
  fail(Status::invalid_argument, "bad_argument",
       "{} {} has no flag {}, and would not start; did you mean {}? For a later release, pass --engine {}@VERSION",
       engine.release->title, engine.version, quote(typos[0].typed), typos[0].meant, job.engine);
}

void plan_on_source(CheckedJob &job, std::shared_ptr<const Model> model, std::shared_ptr<const Topology> topology,
                    Options given) {
  const AskedHardware &asked = job.hardware;
  std::vector<std::string> &visibility = job.command.options.env;
  const std::vector<std::string> own_visibility = visibility;
  auto as_asked = topology == nullptr               ? topology_of_source(job)
                  : given.keep_device_count == true ? with_asked_count(*topology, asked)
                                                    : nullptr;
  if (as_asked != nullptr) {
    topology = std::move(as_asked);
    visibility.clear();  // it has only the devices that they show
    given.env.clear();
  } else if (!asked.device_ids.empty()) {
    visibility = {"CUDA_DEVICE_ORDER=PCI_BUS_ID",
                  "CUDA_VISIBLE_DEVICES=" + asked.device_ids.substr(0, asked.device_ids.find(':'))};
  }
  if (!job.file.empty()) open_own_draft(job, given);
  if (!given.nodes && asked.machines > 1 && topology->machines().size() == 1)
    given.nodes = format("{}", *asked.machines);
  // An engine spreads its ranks evenly over its machines, however many devices each has.
  const int64_t machines = machines_of(job), ranks = ranks_of(job);
  const Accelerator *card = topology->device_count() > 0 ? topology->device(0).accelerator : nullptr;
  const bool is_spread =
      !job.trainer && machines > 1 && ranks % machines == 0 && (card == nullptr || card->workers.value_or(1) == 1);
  const int64_t each = lacks_devices(job) ? *asked.devices : is_spread ? ranks / machines : INT64_MAX;
  if (visibility.empty() && !given.devices && each < topology->first_device(1)) given.devices = format("{}", each);
  (job.trainer    ? plan_trainer_job
   : job.observed ? replay_start
                  : plan_job)(job, std::move(model), std::move(topology), given);
  visibility = own_visibility;
}

void add_plan_finding(std::vector<Finding> &findings, const Plan &plan) {
  if (!plan.fits()) {
    const Reason &reason = plan.reasons.front();
    findings.push_back({Severity::error, reason.code,
                        format("{} does not fit: {}{}", plan.request.model->name, reason.message,
                               reason.short_bytes ? format(" ({} short)", format_gib(*reason.short_bytes)) : "")});
  } else if (plan.is_tight() && !plan.is_partial) {
    findings.push_back({Severity::warning, "tight", format("{} fits only tightly", plan.request.model->name)});
  }
}

}  // namespace

int64_t machines_of(const CheckedJob &job) {
  const auto joined = parse_integer(job.command.options.nodes.value_or("1"));
  return job.hardware.machines.value_or(std::max<int64_t>(1, joined.value_or(1)));
}

std::optional<int64_t> devices_of(const CheckedJob &job) {
  return job.hardware.devices ? std::optional(checked_mul(*job.hardware.devices, machines_of(job))) : std::nullopt;
}

std::optional<Finding> device_finding(const CheckedJob &job) {
  const AskedHardware &asked = job.hardware;
  const auto devices = devices_of(job);
  const EngineParser *parser = job.command.parser;
  if (!devices || parser == nullptr || job.command.llama || unknown_axis(job) != nullptr) return std::nullopt;
  if (asked.may_hold_several_ranks && asked.card == nullptr) return std::nullopt;
  const int64_t places = checked_mul(*devices, asked.card != nullptr ? asked.card->workers.value_or(1) : 1);
  const int64_t ranks = ranks_of(job);
  const std::string has =
      format("it {} {} device{}", asked.is_scheduled ? "asks for" : "is given", *devices, *devices == 1 ? "" : "s");
  const Options &options = job.command.options;
  const std::string mesh =
      format("tp {} x pp {} x dp {}", options.tp.value_or(1), options.pp.value_or(1), options.dp.value_or(1));
  if (ranks > places && (!asked.may_span || asked.machines || options.nodes))
    return Finding{Severity::error, "devices", format("{}, but {} needs {}", has, mesh, ranks)};
  // More flags may come from outside the file.
  const bool is_whole =
      std::ranges::none_of(job.unread, [](const std::string &name) { return !name.starts_with('-'); });
  if (ranks < *devices && is_whole && std::ranges::count(job.unread, parser->config_flag) == 0)
    return Finding{Severity::warning, "idle_devices", format("{}, but {} uses only {}", has, mesh, ranks)};
  return std::nullopt;
}

void judge_job(CheckedJob &job, std::shared_ptr<const Model> model, std::shared_ptr<const Topology> topology,
               Options given) {
  try {
    override_flags(job, given);
    if (!given.engine && !job.version.empty()) given.engine = format("{}@{}", job.engine, job.version);
    refuse_mistyped_flag(job, given);
    if (model == nullptr) model = preset_of_repository(job.command);
    if (const NamedText *unknown = unknown_axis(job))
      fail(Status::not_found, "unknown_value", "{}", describe_dependence(*unknown));
    const bool is_placed = topology != nullptr || job.hardware.card != nullptr;
    if (job.refusal.empty() && (!lacks_devices(job) || (model != nullptr && is_placed))) {
      if (model == nullptr) fail_unknown(job, "unknown_model", "name the model with --model");
      plan_on_source(job, std::move(model), std::move(topology), std::move(given));
    }
  } catch (const Error &error) {
    if (!job.is_in_folder || !is_refusal(error)) throw job.file.empty() ? error : error.at({job.file, job.line});
    job.refusal = error.detail();
    job.plan.reset();
  }
  job.is_judged = true;
}

bool job_fits(const CheckedJob &job) {
  if (!job.refusal.empty()) return false;
  if (has_logged_outcome(job)) return job.observed->has_started();
  return job.plan && job.plan->fits() && !lacks_devices(job);
}

std::optional<bool> all_fit(const Check &check) {
  if (std::ranges::none_of(check.jobs, &CheckedJob::is_judged)) return std::nullopt;
  return std::ranges::all_of(check.jobs, [](const CheckedJob &job) { return !job.is_judged || job_fits(job); });
}

std::vector<Finding> findings_of(const CheckedJob &job) {
  if (!job.refusal.empty()) return {{Severity::error, "refused", job.refusal}};
  std::vector<Finding> findings;
  const bool has_outcome = has_logged_outcome(job);
  if (job.observed) {
    const bool has_failed = has_outcome && !job.observed->has_started();
    findings.push_back({has_failed ? Severity::error : Severity::note, "start", explain_start(job)});
  }
  if (auto finding = device_finding(job)) findings.push_back(std::move(*finding));
  if (job.plan && !has_outcome && !lacks_devices(job)) add_plan_finding(findings, *job.plan);
  for (const NamedText &unknown : job.command.unknown)
    findings.push_back({Severity::warning, "unknown_value", describe_dependence(unknown)});
  for (const Typo &typo : typos_of(job)) {
    findings.push_back({Severity::warning, "typo",
                        format("{} is not known{}; did you mean {}?", quote(typo.typed),
                               job.trainer ? "" : ", and may stop the start", typo.meant)});
  }
  if (!job.unread.empty())
    findings.push_back({Severity::note, "unread", "not counted, and may change memory: " + join(job.unread, ", ")});
  return findings;
}

}  // namespace accelplan
