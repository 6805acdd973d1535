#include "plan/remedies.hpp"

#include <algorithm>
#include <cmath>

#include "base/units.hpp"
#include "plan/recommend.hpp"

namespace accelplan {
namespace {

constexpr int64_t kCardsInAMachine = 8;
constexpr int64_t kSmallBatch = 32;

void set_flag(NamedTexts &flags, std::string_view name, std::string value) {
  std::erase_if(flags, [&](const auto &flag) { return flag.first == name; });
  flags.emplace_back(name, std::move(value));
}

bool has_pins(const Options &options) { return options.tp || options.pp || options.dp || options.expert_parallel; }

std::string mesh_words(const Parallel &parallel) {
  return format("tp {}{}{}{}", parallel.tp, parallel.pp > 1 ? format(", pp {}", parallel.pp) : "",
                parallel.dp > 1 ? format(", dp {}", parallel.dp) : "",
                parallel.expert_parallel ? ", expert parallel" : "");
}

// A remedy with the plan that it gives.
struct Trial {
  Remedy remedy;
  Plan plan;
};

class RemedyFinder {
 public:
  explicit RemedyFinder(const Plan &plan)
      : plan_(plan), options_(plan.request.options), topology_(*plan.request.topology) {
    const auto limit = context_limit(*plan.request.model, options_);
    is_too_long_ = limit && plan.context > *limit;
    context_ = is_too_long_ ? *limit : plan.context;
    if (is_too_long_) base_.options = {{"context", format("{}", context_)}};
  }

  std::vector<Remedy> find() {
    if (is_too_long_) extend_context();
    if (!keep_the_workload()) {
      shorten_context();
      lower_concurrency();
      trim_working_memory();
      use_fp8_cache();
      quantize();
      add_hardware();
    }
    return std::move(remedies_);
  }

 private:
  Remedy with(std::string_view name, std::string value) const {
    Remedy remedy = base_;
    set_flag(remedy.options, name, std::move(value));
    return remedy;
  }

  PlanRequest request_for(const Remedy &remedy) const {
    PlanRequest request = plan_.request;
    for (const auto &[name, value] : remedy.options) set_option(request.options, name, value);
    for (const auto &[name, value] : remedy.hardware) {
      if (name != "on") {
        set_option(request.options, name, value);
        continue;
      }
      request.topology = Topology::from_name(topology_.catalog(), value);
      request.free.reset();
    }
    return request;
  }

  // Plans the remedy, with the user's mesh if it can and else with another. `adjust` opens what the trial chooses.
  template <typename Adjust>
  std::optional<Trial> attempt(Remedy remedy, const Adjust &adjust) const {
    try {
      PlanRequest request = request_for(remedy);
      adjust(request.options);
      std::optional<Plan> plan = try_plan(request, Effort::only_room);
      if (!plan && has_pins(request.options)) {
        request.options.tp = request.options.pp = request.options.dp = std::nullopt;
        request.options.expert_parallel.reset();
        plan = try_plan(std::move(request), Effort::only_room);
      }
      if (!plan) return std::nullopt;
      return Trial{std::move(remedy), std::move(*plan)};
    } catch (const Error &) {
      // Such as a visibility variable that means nothing on the other hardware.
      return std::nullopt;
    }
  }

  std::optional<Trial> attempt(Remedy remedy) const {
    auto trial = attempt(std::move(remedy), [](Options & /*options*/) {});
    return trial && trial->plan.context >= context_ ? trial : std::nullopt;
  }

  // Plans the flags exactly as the user would pass them, and names the mesh when they would land on another.
  bool offer(std::optional<Trial> trial, const std::string &message) {
    if (!trial) return false;
    Remedy &remedy = trial->remedy;
    const Parallel &parallel = trial->plan.parallel();
    remedy.message = message;
    if (!make_plan(request_for(remedy)).has_room()) {
      set_flag(remedy.options, "tp", format("{}", parallel.tp));
      set_flag(remedy.options, "pp", format("{}", parallel.pp));
      set_flag(remedy.options, "dp", format("{}", parallel.dp));
      if (parallel.expert_parallel || options_.expert_parallel)
        set_flag(remedy.options, "expert-parallel", format("{}", parallel.expert_parallel));
      if (!make_plan(request_for(remedy)).has_room()) return false;
    }
    if (remedy.needs_checkpoint) remedy.message += "; needs another checkpoint";
    if (remedy.changes_quality)
      remedy.message += remedy.needs_checkpoint ? ", and changes quality" : "; changes quality";
    remedies_.push_back(std::move(remedy));
    return true;
  }

  // Where a flag was the only trouble, nothing else need change.
  bool keep_the_workload() {
    if (const auto trial = attempt(base_)) {
      return offer(trial, is_too_long_ ? format("Use the model's own context of {}", format_count(context_))
                                       : format("Use {}", mesh_words(trial->plan.parallel())));
    }
    if (options_.devices) {
      set_flag(base_.hardware, "devices", "all");
      offer(attempt(base_), "Use more of the devices");
      base_.hardware.clear();
    }
    if (plan_.workload().has_fp8_cache()) {
      offer(attempt(with("kv-dtype", plan_.request.model->fp8_kv_cache ? "bfloat16" : "auto")),
            "Keep the cache in 16 bits");
    }
    if (options_.dtype && !offer(attempt(with("dtype", "bfloat16")), "Load in bfloat16")) {
      offer(attempt(with("dtype", "float16")), "Load in float16");
    }
    if (options_.utilization) {
      auto trial = attempt(base_, [](Options &options) { options.utilization.reset(); });
      if (trial && trial->plan.context >= context_) {
        const double utilization = trial->plan.mesh.ledger.tuning().utilization;
        set_flag(trial->remedy.options, "utilization", format("{}", utilization));
        offer(trial, format("Set the utilization to {}", utilization));
      }
    }
    return false;
  }

  void extend_context() {
    const Model &model = *plan_.request.model;
    if (!model.unscaled_context) return;
    const double factor = std::ceil(static_cast<double>(plan_.context) / static_cast<double>(*model.unscaled_context));
    offer(attempt({.options = {{"rope-factor", format("{}", factor)}}, .changes_quality = true}),
          "Stretch the context with YaRN");
  }

  std::optional<Trial> at_longest_context(Remedy remedy) const {
    auto trial = attempt(std::move(remedy), [](Options &options) { options.context.reset(); });
    if (!trial || trial->plan.context >= context_) return std::nullopt;
    set_flag(trial->remedy.options, "context", format("{}", trial->plan.context));
    return trial;
  }

  void shorten_context() {
    if (const auto trial = at_longest_context(base_))
      offer(trial, format("Shorten the context to {}", format_count(trial->plan.context)));
  }

  void lower_concurrency() {
    int64_t fits = 0, fails = options_.concurrency.value_or(1);
    while (fails - fits > 1) {
      const int64_t middle = fits == 0 ? 1 : (fits + fails) / 2;
      (attempt(with("concurrency", format("{}", middle))) ? fits : fails) = middle;
    }
    if (fits > 0)
      offer(attempt(with("concurrency", format("{}", fits))), format("Serve {} at once", format_count(fits)));
  }

  void trim_working_memory() {
    const int64_t batch = std::max(kSmallBatch, options_.concurrency.value_or(1));
    if (batch >= plan_.mesh.ledger.tuning().sequences) return;
    offer(attempt(with("max-seqs", format("{}", batch))), format("Batch at most {} sequences", batch));
  }

  void use_fp8_cache() {
    if (plan_.workload().has_fp8_cache() || plan_.has_unknown_overheads()) return;
    Remedy remedy = with("kv-dtype", "fp8");
    remedy.changes_quality = true;
    offer(attempt(std::move(remedy)), "Keep the cache in FP8");
  }

  // The mildest format that is enough; failing that, the strongest with a shorter context.
  void quantize() {
    // We do not know which kernels other vendors' builds have.
    if (plan_.has_unknown_overheads()) return;
    const auto quantized = [&](Quant quant) {
      Remedy remedy = with("quant", std::string(name_of(quant)));
      Options options = options_;
      options.quant = quant;
      const Workload workload(*plan_.request.model, *plan_.engine.profile, options, plan_.mesh.accelerator);
      remedy.changes_quality = workload.requantized().has_value();
      remedy.needs_checkpoint = workload.needs_other_checkpoint();
      return remedy;
    };
    for (const Quant quant : {Quant::fp8, Quant::int8, Quant::awq, Quant::gptq}) {
      if (offer(attempt(quantized(quant)), format("Quantize the weights to {}", name_of(quant)))) return;
    }
    if (!remedies_.empty()) return;
    if (const auto trial = at_longest_context(quantized(Quant::awq))) {
      offer(trial, format("Quantize the weights to awq, with a context of {}", format_count(trial->plan.context)));
    }
  }

  Remedy on(std::string hardware, int64_t nodes = 1) const {
    Remedy remedy = base_;
    if (!hardware.empty()) set_flag(remedy.hardware, "on", std::move(hardware));
    if (nodes > 1 || options_.nodes) set_flag(remedy.hardware, "nodes", format("{}", nodes));
    if (options_.devices) set_flag(remedy.hardware, "devices", "all");
    return remedy;
  }

  void add_hardware() {
    const Instance *instance = topology_.machines().front().instance;
    const bool added_cards = instance == nullptr && add_cards();
    const bool added_machines = !added_cards && add_machines(instance);
    const bool enlarged = instance == nullptr && use_larger_cards();
    if (instance != nullptr || !(added_cards || added_machines || enlarged)) rent(instance);
  }

  bool add_cards() {
    const Accelerator *card = plan_.mesh.accelerator;
    if (card == nullptr || topology_.machines().size() != 1) return false;
    for (int64_t count = topology_.device_count() + 1; count <= kCardsInAMachine; ++count) {
      if (offer(attempt(on(format("{}x{}", count, card->id))), format("Use {} {} cards", count, card->id))) return true;
    }
    return false;
  }

  bool add_machines(const Instance *instance) {
    const bool is_one_machine = topology_.machines().size() == 1 && !plan_.request.free;
    if (!is_one_machine && instance == nullptr) return false;
    const std::string machine = is_one_machine ? "" : instance->id;
    auto trial = attempt(on(machine), [](Options &options) {
      options.nodes = "auto", options.context = options.context.value_or(kPlainContext);
    });
    if (!trial || trial->plan.mesh.machines == 1) return false;
    return offer(attempt(on(machine, trial->plan.mesh.machines)),
                 format("Use {} of these machines", trial->plan.mesh.machines));
  }

  bool use_larger_cards() {
    const Accelerator *card = plan_.mesh.accelerator;
    if (card == nullptr) return false;
    std::vector<const Accelerator *> larger;
    for (const Accelerator &other : topology_.catalog()->accelerators()) {
      if (other.vendor == card->vendor && !other.shares_host_memory && !other.usable_is_estimate &&
          other.usable_bytes >= plan_.tightest_stage().memory.total_bytes && &other != card) {
        larger.push_back(&other);
      }
    }
    std::ranges::stable_sort(larger, {}, &Accelerator::usable_bytes);
    const int64_t count = std::min(std::ssize(topology_.layout_of(0).devices()), kCardsInAMachine);
    return std::ranges::any_of(larger, [&](const Accelerator *other) {
      return offer(attempt(on(format("{}x{}", count, other->id))),
                   count > 1 ? format("Use {} {} cards", count, other->id) : format("Use one {}", other->id));
    });
  }

  // The cheapest single machine of the same provider, else the cheapest of any number.
  void rent(const Instance *current) {
    if (plan_.request.model->layers.empty()) return;
    Options options = request_for(base_).options;
    options.tp = options.pp = options.dp = std::nullopt;
    options.nodes = options.devices = std::nullopt;
    options.expert_parallel.reset();
    options.env.clear();
    options.context = context_;
    if (current != nullptr && !current->provider.empty()) options.provider = current->provider;
    auto choices = recommend(plan_.request.model, topology_.catalog(), options).choices;
    std::ranges::stable_partition(choices, [](const RentalChoice &choice) { return choice.plan.mesh.machines == 1; });
    for (const RentalChoice &choice : choices) {
      if (current != nullptr && choice.hardware == current->id) continue;
      const int64_t nodes = choice.plan.mesh.machines;
      const auto price = choice.plan.usd_per_hour();
      if (offer(attempt(on(choice.hardware, nodes)),
                format("Rent {}{}{}", nodes > 1 ? format("{} x ", nodes) : "", choice.hardware,
                       price ? format(" at ${:.2f} an hour", *price) : ""))) {
        return;
      }
    }
  }

  const Plan &plan_;
  const Options &options_;
  const Topology &topology_;
  bool is_too_long_ = false;
  int64_t context_ = 0;  // that a remedy must keep
  Remedy base_;          // what every remedy must change
  std::vector<Remedy> remedies_;
};

}  // namespace

std::vector<Remedy> find_remedies(const Plan &plan) {
  return plan.fits() ? std::vector<Remedy>() : RemedyFinder(plan).find();
}

}  // namespace accelplan
