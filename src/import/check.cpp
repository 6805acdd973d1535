#include "import/check.hpp"

#include "base/text.hpp"
#include "import/settled.hpp"
#include "import/trainers/readers.hpp"
#include "import/unknown.hpp"
#include "launch/secrets.hpp"
#include "planner/planner.hpp"
#include "serve/engine.hpp"

namespace accelplan {
namespace {

void check_given_engine(const Options &given, const EngineParser &parser) {
  if (given.engine && choose_engine(given.engine).release->name != parser.engine) {
    fail(Status::invalid_argument, "bad_option", "engine is {}, but the command starts {}", quote(*given.engine),
         parser.title);
  }
}

Options pinned_options(const EngineCommand &command, const Options &given, const Topology &topology) {
  Options options = command.options;
  options.engine = given.engine.value_or(command.parser->engine);
  options.reserve = given.reserve;
  if (given.draft && options.draft) {
    options.draft = given.draft;
    options.draft_model = given.draft_model;
  }
  copy_options({OptionScope::hardware}, given, options);
  options.env.insert(options.env.end(), command.options.env.begin(), command.options.env.end());
  if (!given.nodes && topology.machines().size() <= 1) options.nodes = command.options.nodes;
  options.tp = options.tp.value_or(1);
  options.pp = options.pp.value_or(1);
  options.dp = options.dp.value_or(1);
  options.expert_parallel = options.expert_parallel.value_or(false);
  options.keep_defaults = true;
  return options;
}

// For a checkpoint that is quantized already, the flag only chooses among the loaders of its method.
void settle_quantization(CheckedJob &job, const Model &model, Options &options) {
  const std::string &word = job.command.quantization;
  if (word.empty()) return;
  const std::string_view flag = job.command.flag_for("quant");
  bool is_planned = false;
  if (!model.quantization.empty()) {
    is_planned = contains(word, model.quantization) || contains(model.quantization, word);
    options.quant.reset();
  } else if (options.quant) {
    const auto &rule = engine_of(choose_engine(options.engine)).format(*options.quant);
    is_planned = rule && !rule->at_load.empty();
    // These need calibration data, so no engine makes them as it loads.
    if (options.quant == Quant::awq || options.quant == Quant::gptq) {
      fail(Status::invalid_argument, "bad_argument",
           "{} {} needs a checkpoint that is stored that way, and {} is not quantized", flag, name_of(*options.quant),
           quote(model.name));
    }
  }
  std::erase(job.unread, flag);
  if (!is_planned) job.unread.emplace_back(flag);
}

// The planner's errors name our options, where the user knows the engine's flags.
Plan plan_naming_flags(const EngineCommand &command, PlanRequest request) {
  try {
    return make_plan(std::move(request));
  } catch (const Error &error) {
    if (error.status() != Status::invalid_argument) throw;
    const std::vector<std::string_view> words = split_words(error.detail());
    const std::string_view flag = words.empty() ? "" : command.flag_for(words.front());
    if (flag.empty()) throw;
    fail(error.status(), "bad_argument", "{}: {}", flag, error.detail());
  }
}

// For an engine that starts with any pool, the verdict is that of a context that the pool holds.
void shorten_to_pool(CheckedJob &job, Plan &plan) {
  const auto is_too_long = [](const Reason &reason) { return std::string_view(reason.code) == "context"; };
  if (plan.has_room() || std::ranges::any_of(plan.reasons, is_too_long)) return;
  PlanRequest request = plan.request;
  request.options.context.reset();
  Plan shorter = make_plan(std::move(request));
  if (shorter.context >= plan.context || (plan.fits() && !shorter.has_room())) return;
  if (shorter.fits()) job.unheld_context = plan.context;
  plan = std::move(shorter);
  // The job's own warning takes the place of the one for a context that we chose.
  plan.context_source = ContextSource::given;
}

}  // namespace

bool is_refusal(const Error &error) {
  return error.status() == Status::invalid_argument && is_word_of(error.reason(), "bad_argument contradiction");
}

bool applies_to_check(const OptionSpec &spec) {
  return spec.scopes.has_any({OptionScope::hardware, OptionScope::check}) ||
         is_word_of(spec.name, "engine reserve draft");
}

void check_given_options(const Options &given) {
  for_each_option(given, [](const OptionSpec &spec, const auto &value) {
    if (!applies_to_check(spec) && value != std::remove_cvref_t<decltype(value)>{}) {
      fail(Status::invalid_argument, "inapplicable_option", "{} does not apply to a check; the command decides it",
           spec.name);
    }
  });
}

CheckedJob read_job(std::vector<std::string> words, const Options &given) {
  if (auto training = read_trainer_command(words, given)) return std::move(*training);
  CheckedJob job{read_command(std::move(words))};
  check_given_options(given);
  check_given_engine(given, *job.command.parser);
  job.engine = job.command.parser->engine;
  if (!has_unknown(job.command.model) && !is_secret("model", job.command.model, given)) job.model = job.command.model;
  job.unread = job.command.unread_names(/*has_states=*/true, /*has_encoders=*/true);
  return job;
}

void plan_job(CheckedJob &job, std::shared_ptr<const Model> model, std::shared_ptr<const Topology> topology,
              const Options &given) {
  const EngineCommand &command = job.command;
  job.unread = command.unread_names(has_cache(*model, CacheKind::recurrent), !model->towers.empty());
  Options options = pinned_options(command, given, *topology);
  settle_quantization(job, *model, options);
  if (!settle_rope(job, *model, options) && command.may_exceed_context && model->max_context &&
      options.context > model->max_context) {
    auto stretched = std::make_shared<Model>(*model);
    stretched->max_context = options.context;
    model = std::move(stretched);
  }
  const bool takes_own_context = !options.context && !command.fits_context && model->max_context;
  if (takes_own_context) options.context = std::min(*context_limit(*model, options), kLongestContext);

  PlanRequest request{std::move(model), std::move(topology), nullptr, std::move(options)};
  if (command.llama) pin_llama_start(job, request);
  Plan plan = plan_naming_flags(command, std::move(request));
  if (takes_own_context) plan.context_source = ContextSource::model;
  settle_partition(job, plan);
  if (command.parser->starts_with_small_pool) shorten_to_pool(job, plan);
  plan.is_partial = !job.unread.empty();
  job.plan = std::move(plan);
}

}  // namespace accelplan
