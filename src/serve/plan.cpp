#include "serve/plan.hpp"

#include <algorithm>

#include "base/checked.hpp"
#include "base/units.hpp"
#include "engine/mesh_rules.hpp"
#include "serve/speed.hpp"

namespace accelplan {
namespace {

void check_serving_options(const Options &options, const EngineProfile &engine) {
  if (options.block_size.value_or(0) % engine.block_multiple != 0) {
    fail(Status::invalid_argument, "bad_option", "block-size must be a multiple of {} for {}, not {}",
         engine.block_multiple, engine.title, *options.block_size);
  }
  if (engine.sizing == PoolSizing::static_fraction &&
      options.max_batched_tokens.value_or(0) % options.block_size.value_or(1) != 0) {
    fail(Status::invalid_argument, "bad_option", "max-batched-tokens ({}) must be a multiple of block-size ({}) for {}",
         *options.max_batched_tokens, *options.block_size, engine.title);
  }
  if (options.cp.value_or(1) != 1) {
    fail(Status::unsupported, "inapplicable_option", "cp does not apply to serving, where it must be 1");
  }
  if (options.max_seqs && options.max_batched_tokens && *options.max_batched_tokens < *options.max_seqs) {
    fail(Status::invalid_argument, "bad_option", "max-batched-tokens ({}) must be at least max-seqs ({})",
         *options.max_batched_tokens, *options.max_seqs);
  }
}

Aim aim_of(const Options &options) {
  switch (options.goal.value_or(Goal::devices)) {
    case Goal::latency: return Aim::latency;
    case Goal::throughput: return Aim::throughput;
    case Goal::devices: break;
  }
  return Aim::fewest_devices;
}

class Planner {
 public:
  Planner(ServingPlan &plan, Effort effort)
      : plan_(plan),
        effort_(effort),
        model_(*plan.request.model),
        options_(plan.request.options),
        engine_(*plan.engine.profile),
        hardware_(gather_hardware(*plan.request.topology, plan.request.free.get(), options_,
                                  [this](const Accelerator *card) { return unsupported_on(card).empty(); })),
        limit_(context_limit(model_, options_)) {}

  // False when the effort asked for gives no plan.
  bool run() {
    check_request(plan_, hardware_);
    if (std::string why = unsupported_on(hardware_.pools.front().weakest.accelerator); !why.empty()) {
      plan_.reasons.push_back({"unsupported", std::move(why)});
    }
    if (effort_ == Effort::only_room && !plan_.fits()) return false;
    std::optional<MeshChoice> mesh = options_.context ? fit_given_context() : fit_chosen_context();
    if (!mesh && effort_ == Effort::only_room) return false;
    if (mesh && aim_of(options_) != Aim::fewest_devices) mesh = fit_goal(std::move(*mesh));
    plan_.mesh = mesh ? std::move(*mesh) : nearest_mesh();
    plan_.slack = plan_.mesh.ledger.slack(plan_.context);
    if (plan_.slack.bytes < 0) plan_.reasons.push_back(shortage());
    if (hardware_.none_free) plan_.mesh.placement.devices.clear();
    return true;
  }

 private:
  std::optional<MeshChoice> search(const SearchTerms &terms) const {
    return search_meshes(model_, engine_, options_, hardware_, terms);
  }

  std::string unsupported_on(const Accelerator *card) const {
    return Workload(model_, engine_, options_, card).unsupported_on(card);
  }

  std::optional<MeshChoice> fit_given_context() {
    plan_.context = *options_.context;
    needs_room_ = effort_ == Effort::only_room;
    return search({Aim::fewest_devices, plan_.context, needs_room_});
  }

  std::optional<MeshChoice> fit_chosen_context() {
    const int64_t wanted = std::min(limit_.value_or(kPlainContext), kLongestContext);
    plan_.context_source = limit_ ? ContextSource::model : ContextSource::assumed;
    for (const bool needs_room : {true, false}) {
      needs_room_ = needs_room;
      if (auto mesh = search({Aim::longest_context, wanted, needs_room})) {
        plan_.context = mesh->ledger.longest_context(wanted, needs_room ? mesh->ledger.error_bytes() : 0);
        if (plan_.context == wanted) return mesh;
        plan_.context = round_context(plan_.context);
        if (plan_.context > 0) {
          plan_.context_source = ContextSource::shortened;
          return search({Aim::fewest_devices, plan_.context, needs_room});
        }
      }
      if (effort_ == Effort::only_room) break;
    }
    plan_.context = std::min(wanted, kPlainContext);
    if (plan_.context < wanted) plan_.context_source = ContextSource::assumed;
    return std::nullopt;
  }

  // Under --nodes auto the goal is pursued on the fewest machines that fit, not on ever more of them.
  MeshChoice fit_goal(MeshChoice fewest) {
    for (DevicePool &pool : hardware_.pools) pool.copies = std::min(pool.copies, fewest.machines);
    auto best = search({aim_of(options_), plan_.context, /*needs_room=*/true});
    if (!best && !needs_room_) best = search({aim_of(options_), plan_.context});
    return best ? std::move(*best) : std::move(fewest);
  }

  MeshChoice nearest_mesh() {
    if (auto mesh = search({Aim::least_shortfall, plan_.context})) return std::move(*mesh);
    if (!hardware_.none_free) explain_pins();
    auto mesh = search({.aim = Aim::least_shortfall, .context = plan_.context, .keeps_pins = false});
    if (!mesh) fail(Status::unsupported, "no_mesh", "no mesh can be placed on these devices");
    return std::move(*mesh);
  }

  void explain_pins() {
    const DevicePool &pool = *std::ranges::max_element(hardware_.pools, {}, &DevicePool::rank_count);
    const Workload workload(model_, engine_, options_, pool.weakest.accelerator);
    // Dealing whole experts lifts the rules on their width, so an open choice is judged that way.
    Parallel pinned{options_.tp.value_or(1), options_.pp.value_or(1), options_.dp.value_or(1)};
    pinned.expert_parallel = options_.expert_parallel.value_or(deals_experts_evenly(workload, pinned));
    const int64_t machines = pool.machines_for(pinned.ranks());
    std::string why;
    const bool legal = accepts_tp(workload, pinned.tp, &why) && accepts_pp(workload, pinned.pp, &why) &&
                       accepts_experts(workload, pinned, &why) &&
                       (machines == 0 || accepts_machines(engine_, pinned, machines, &why));
    if (!legal) plan_.reasons.push_back({"mesh", format("{} would refuse this mesh: {}", engine_.title, why)});
    if (legal || pinned.ranks() > pool.rank_count()) plan_.reasons.push_back(lack_of_devices(pool, pinned.ranks()));
  }

  Reason shortage() const {
    const StageLedger &stage = plan_.tightest_stage();
    const int64_t short_bytes = -plan_.slack.bytes, weights = stage.group_bytes(LedgerGroup::weights);
    // A huge batch can take the capacity down too, through the engine's margin.
    if (weights > std::max(stage.capacity_bytes, stage[LedgerLine::activations])) {
      return {"weights",
              format("a device's weights alone take {}, of the {} that {} can use", format_gib(weights),
                     format_gib(std::max<int64_t>(0, stage.capacity_bytes)), engine_.title),
              short_bytes};
    }
    if (stage.overdraft_bytes > 0) {
      return {"memory",
              format("at utilization {}, start-up needs {} more than is free", plan_.mesh.ledger.tuning().utilization,
                     format_gib(stage.overdraft_bytes)),
              short_bytes};
    }
    if (stage.room_bytes <= 0) {
      return {"memory", format("the weights ({}) and working memory leave no room for a KV cache", format_gib(weights)),
              short_bytes};
    }
    return {"kv_cache",
            format("the KV cache needs {} a device, and {} is left", format_gib(stage.room_bytes + short_bytes),
                   format_gib(stage.room_bytes)),
            short_bytes};
  }

  ServingPlan &plan_;
  Effort effort_;
  const Model &model_;
  const Options &options_;
  const EngineProfile &engine_;
  Hardware hardware_;
  std::optional<int64_t> limit_;
  bool needs_room_ = false;
};

}  // namespace

std::shared_ptr<const Plan> plan_serving(PlanRequest &&request, Effort effort) {
  const auto plan = std::make_shared<ServingPlan>(std::move(request));
  const Options &options = plan->request.options;
  plan->engine = choose_engine(options.engine ? std::string_view(*options.engine) : "vllm");
  check_serving_options(options, *plan->engine.profile);
  return Planner(*plan, effort).run() ? plan : nullptr;
}

PlanMaker ServingPlan::maker() const { return plan_serving; }

MeshAxes ServingPlan::axes() const {
  const Parallel &sizes = parallel();
  return {.tp = sizes.tp,
          .pp = sizes.pp,
          .dp = sizes.dp,
          .ep = sizes.expert_parallel ? expert_ranks(*engine.profile, sizes) : 1,
          .expert_parallel = sizes.expert_parallel};
}

int64_t ServingPlan::max_context() const {
  if (request.model->is_only_a_size()) return fits() ? context : 0;
  return mesh.ledger.longest_context(
      std::min(context_limit(*request.model, request.options).value_or(kLongestContext), kLongestContext), 0);
}

double ServingPlan::concurrency_at(int64_t length) const {
  // Nothing is known of a bare size's cache, so it is given no more than was asked.
  if (request.model->is_only_a_size()) return fits() ? static_cast<double>(workload().concurrency()) : 0;
  return mesh.ledger.sequences_held(length) * static_cast<double>(parallel().dp);
}

std::optional<Speed> ServingPlan::speed() const {
  return fits() ? estimate_speed(workload(), mesh.ledger, mesh.placement, context) : std::nullopt;
}

Options ServingPlan::resolved_options() const {
  const Workload resolved = workload();
  const Tuning &tuning = mesh.ledger.tuning();
  Options options = request.options;
  options.engine = format("{}@{}", engine.profile->name, engine.version);
  options.tp = parallel().tp;
  options.pp = parallel().pp;
  options.dp = parallel().dp;
  options.cp = 1;
  options.expert_parallel = parallel().expert_parallel;
  options.goal = options.goal.value_or(Goal::devices);
  options.context = context;
  options.concurrency = resolved.concurrency();
  options.reserve = options.reserve.value_or(0);
  options.dtype = resolved.dtype();
  options.kv_dtype = resolved.has_fp8_cache() ? KvDtype::fp8 : options.kv_dtype.value_or(KvDtype::automatic);
  options.utilization = tuning.utilization;
  options.max_batched_tokens = tuning.batched_tokens;
  options.max_seqs = tuning.sequences;
  options.block_size = tuning.block_size;
  options.eager = resolved.is_eager();
  if (options.nodes == "auto") options.nodes = format("{}", topology().machines().size());
  return options;
}

}  // namespace accelplan
