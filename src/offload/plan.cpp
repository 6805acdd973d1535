#include "offload/plan.hpp"

#include <map>

#include "base/checked.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/gguf/convert.hpp"
#include "offload/options.hpp"
#include "offload/search.hpp"
#include "offload/speed.hpp"

namespace accelplan {
namespace {

std::shared_ptr<const Model> gguf_of(const PlanRequest &request) {
  const Model &model = *request.model;
  const auto mix = request.options.quant;
  if (model.is_gguf && (!mix || name_of(*mix) == model.quantization)) {
    if (request.options.text_only != true || model.towers.empty()) return request.model;
    auto decoder = std::make_shared<Model>(model);
    decoder->towers.clear();
    decoder->projector.clear();
    return decoder;
  }
  if (model.is_only_a_size()) {
    fail(Status::unsupported, "size_only",
         "{} is only a size, and {} places layers; name a preset, a config or a GGUF file", model.name, kGgufEngine);
  }
  if (!model.is_gguf && (!model.generates || has_cache(model, CacheKind::cross))) {
    fail(Status::unsupported, "other_format", "{} is no decoder, so {} plans it only from its GGUF file", model.name,
         kGgufEngine);
  }
  return std::make_shared<const Model>(as_gguf(model, mix.value_or(converted_mix(model))));
}

// As a regular expression: blk\.7\.ffn_(gate|up)_exps\.weight.
std::string spill_pattern(const LayerPlacement::Spill &spill) {
  std::vector<std::string_view> names = spill.names;
  const std::string_view start = names[0].substr(0, names[0].find('_') + 1),
                         end = names[0].substr(std::min(names[0].rfind('_'), names[0].size()));
  const auto has_both = [&](std::string_view name) {
    return name.size() > start.size() + end.size() && name.starts_with(start) && name.ends_with(end);
  };
  std::string text = names.size() > 1 ? format("({})", join(names, "|")) : std::string(names[0]);
  if (names.size() > 1 && std::ranges::all_of(names, has_both)) {
    for (std::string_view &name : names) name = name.substr(start.size(), name.size() - start.size() - end.size());
    text = format("{}({}){}", start, join(names, "|"), end);
  }
  return join(split(format("blk.{}.{}", spill.slot, text), '.'), "\\.");
}

class OffloadPlanner {
 public:
  OffloadPlanner(Plan &plan, Effort effort)
      : plan_(plan),
        effort_(effort),
        options_(plan.request.options),
        job_(*plan.offload->model, options_, plan.engine),
        limit_(context_limit(*plan.request.model, options_)) {
    plan.request.topology->device_count() > 0 ? find_devices() : find_host();
    if (std::string why = job_.why_unsupported(); !why.empty()) plan.reasons.push_back({"unsupported", std::move(why)});
  }

  // False when the effort asked for gives no plan.
  bool run() {
    if (effort_ == Effort::only_room && !plan_.fits()) return false;
    std::optional<Choice> choice = fit(/*needs_room=*/true);
    if (!choice && effort_ == Effort::only_room) return false;
    if (!choice) choice = fit(/*needs_room=*/false);
    settle(choice ? *choice : nearest());
    return true;
  }

 private:
  struct Choice {
    const OffloadMachine *machine;
    LayerPlacement placement;
  };

  void find_host() {
    const Topology &topology = *plan_.request.topology;
    if (topology.machines().empty()) fail(Status::invalid_argument, "no_devices", "this hardware has no devices");
    if (options_.device_memory)
      fail(Status::invalid_argument, "inapplicable_option", "device-memory does not apply to a CPU; set host-memory");
    topology_ = plan_.request.topology;
    if (!machines_.emplace_back(offload_machine(job_, topology, {}, {})).host_bytes) {
      fail(Status::invalid_argument, "unknown_memory",
           "this hardware has no devices, and its host's memory is unknown; set host-memory");
    }
    check_context(plan_);
  }

  void find_devices() {
    const Hardware hardware = begin_plan(plan_, [&](const Accelerator *card) {
      return job_.engine.back_end_of(card) != nullptr ? ""
                                                      : format("{} is not planned on {}", job_.engine.title, card->id);
    });
    topology_ = hardware.topology;
    none_free_ = hardware.none_free;
    slice_ = hardware.pools.front().slice;
    const auto wanted = options_.pp ? *options_.pp : std::ssize(shares_of(options_));
    for (const DevicePool &pool : hardware.pools) {
      if (pool.slice == slice_ && (machines_.empty() || options_.keep_defaults != true)) add_machines(pool, wanted);
    }
    if (!machines_.empty()) return;
    const int64_t most = std::min(hardware.pools.front().machine_ranks.front(), job_.engine.most_devices);
    plan_.reasons.push_back(
        {"devices",
         format("the split needs {} devices in one machine, and only {} can be used together", wanted, most)});
    add_machines(hardware.pools.front(), 0);
  }

  // Of the machine that has the most memory: its fastest device, its fastest two, and so on. By default llama.cpp takes
  // all.
  void add_machines(const DevicePool &pool, int64_t wanted) {
    std::map<int64_t, int64_t> totals;
    for (const int64_t id : pool.ids) totals[topology_->machine_of(id)] += pool.memory_of(id).free_bytes();
    const int64_t best = std::ranges::max_element(totals, {}, [](const auto &entry) { return entry.second; })->first;
    std::vector<int64_t> ids;
    std::ranges::copy_if(pool.ids, std::back_inserter(ids),
                         [&](int64_t id) { return topology_->machine_of(id) == best; });
    std::ranges::sort(ids, std::greater(), [&](int64_t id) {
      const RankMemory &memory = pool.memory_of(id);
      return std::tuple(memory.accelerator != nullptr ? memory.accelerator->memory_bytes_per_s : std::nullopt,
                        memory.free_bytes(), -id);
    });
    const int64_t most = std::min<int64_t>(std::ssize(ids), job_.engine.most_devices);
    if (options_.keep_defaults == true) wanted = most;
    for (int64_t count = std::max<int64_t>(1, wanted); count <= (wanted > 0 ? std::min(wanted, most) : most); ++count) {
      std::vector<int64_t> chosen(ids.begin(), ids.begin() + count);
      std::ranges::sort(chosen);
      std::vector<RankMemory> memory;
      memory.reserve(chosen.size());
      for (const int64_t id : chosen) memory.push_back(pool.memory_of(id));
      machines_.push_back(offload_machine(job_, *topology_, chosen, memory));
    }
  }

  // Negative when short. An unknown host is a usual one for a plan that must have room, and otherwise holds anything.
  int64_t host_spare(const OffloadMachine &machine, const Cells &cells, const LayerPlacement &placement,
                     bool needs_room) const {
    const Ledger host = machine.host_ledger({job_, cells, placement});
    if (machine.host_bytes) return *machine.host_bytes - host.used_bytes() - (needs_room ? host.error_bytes() : 0);
    if (effort_ != Effort::only_room || machine.cards.front().shares_host_memory()) return INT64_MAX;
    return job_.engine.usual_host - job_.engine.system - host.used_bytes();
  }

  bool fits_as_pinned(int64_t context, bool needs_room) const {
    return std::ranges::any_of(machines_, [&](const OffloadMachine &machine) {
      const PlacementSearch search(job_, machine, context, needs_room);
      const auto placement = search.fitting_as_pinned();
      return placement && host_spare(machine, search.cells(), *placement, needs_room) >= 0;
    });
  }

  // As llama.cpp's own fitting does, it shortens the context down to a floor before it moves weights to the host.
  void choose_context(bool needs_room) {
    if (options_.context) {
      plan_.context = *options_.context;
      return;
    }
    const int64_t wanted = std::min(limit_.value_or(kPlainContext), kLongestContext),
                  least = std::min(wanted, job_.engine.least_context);
    plan_.context = wanted;
    plan_.context_source = limit_ ? ContextSource::model : ContextSource::assumed;
    if (wanted == least || fits_as_pinned(wanted, needs_room)) return;
    const auto overflows = [&](int64_t steps) { return !fits_as_pinned(steps * kCellMultiple, needs_room); };
    const int64_t longest = (least_where(least / kCellMultiple, wanted / kCellMultiple, overflows) - 1) * kCellMultiple;
    plan_.context = std::max(least, round_context(longest));
    plan_.context_source = longest >= least ? ContextSource::shortened : ContextSource::assumed;
  }

  std::optional<Choice> fastest(bool needs_room, bool minds_host) const {
    std::optional<Choice> best;
    double least = 0;
    for (const OffloadMachine &machine : machines_) {
      const PlacementSearch search(job_, machine, plan_.context, needs_room);
      auto placement = search.fastest();
      if (!placement || (minds_host && host_spare(machine, search.cells(), *placement, needs_room) < 0)) continue;
      const double seconds = step_seconds(job_, machine, search.cells(), *placement);
      if (best && seconds >= least) continue;
      least = seconds;
      best = {&machine, std::move(*placement)};
    }
    return best;
  }

  std::optional<Choice> fit(bool needs_room) {
    choose_context(needs_room);
    return fastest(needs_room, /*minds_host=*/true);
  }

  Choice nearest() const {
    if (auto choice = fastest(/*needs_room=*/false, /*minds_host=*/false)) return std::move(*choice);
    const OffloadMachine &machine =
        *std::ranges::max_element(machines_, {}, [](auto &each) { return each.cards.size(); });
    return {&machine, PlacementSearch(job_, machine, plan_.context, /*needs_room=*/false).as_pinned()};
  }

  void settle(const Choice &choice) {
    const OffloadMachine &machine = *choice.machine;
    const LayerPlacement &placement = choice.placement;
    const Cells cells = job_.cells_at(plan_.context);
    const Buffers buffers(job_, cells, placement);
    RankGroup &group = plan_.group;
    group.placement.topology = topology_;
    group.slice = slice_;
    group.machines = 1;
    group.host = machine.host_ledger(buffers);
    group.host_total_bytes = machine.host_bytes;
    for (size_t device = 0; device < machine.cards.size(); ++device) {
      const OffloadCard &card = machine.cards[device];
      if (!none_free_) group.placement.devices.push_back(card.id);
      group.ranks.push_back(card.others.memory);
      group.stages.push_back(machine.device_ledger(job_, buffers, device));
      plan_.is_doubtful |= card.holds_host || card.others.memory.accelerator == nullptr;
    }
    if (machine.cards.empty())
      group.stages.push_back({group.host, {.total_bytes = *machine.host_bytes}, std::ssize(job_.model.layers)});
    group.mesh.pp = std::ssize(group.stages);
    group.accelerator = group.stages.front().memory.accelerator;
    judge(machine, host_spare(machine, cells, placement, /*needs_room=*/false));
    record(machine, placement, cells);
  }

  void judge(const OffloadMachine &machine, int64_t host_spare) {
    RankGroup &group = plan_.group;
    const auto spare = [](const StageLedger &stage) { return stage.memory.total_bytes - stage.used_bytes(); };
    const bool is_short = std::ranges::any_of(group.stages, [&](const StageLedger &stage) { return spare(stage) < 0; });
    const auto fullest = std::ranges::min_element(
        group.stages, {}, [&](auto &stage) { return spare(stage) - (is_short ? 0 : stage.error_bytes()); });
    group.slack = {spare(*fullest), static_cast<size_t>(fullest - group.stages.begin())};
    group.error_bytes = fullest->error_bytes();
    if (is_short && !machine.cards.empty()) plan_.reasons.push_back(device_shortage(*fullest, -group.slack.bytes));
    if (host_spare < 0) {
      plan_.reasons.push_back({"host",
                               format("the host must hold {}, and has {}", format_gib(group.host.used_bytes()),
                                      format_gib(*machine.host_bytes)),
                               -host_spare});
    }
    if (host_spare < group.host.error_bytes() && host_spare < group.slack.bytes) {
      group.slack.bytes = host_spare;
      group.error_bytes = group.host.error_bytes();
    }
    const bool is_shared = !machine.cards.empty() && machine.cards.front().shares_host_memory();
    plan_.offload->needs_unknown_host =
        !machine.host_bytes && !is_shared && group.host.used_bytes() > job_.engine.usual_host - job_.engine.system;
    plan_.is_doubtful |= plan_.offload->needs_unknown_host || !job_.model.exact;
  }

  static Reason device_shortage(const StageLedger &stage, int64_t short_bytes) {
    const int64_t weights = stage.group_bytes(LedgerGroup::weights), cache = stage.group_bytes(LedgerGroup::kv_cache);
    if (weights > stage.memory.free_bytes()) {
      return {
          "weights",
          format("a device's weights alone take {}, of {}", format_gib(weights), format_gib(stage.memory.free_bytes())),
          short_bytes};
    }
    if (cache <= short_bytes) {
      return {"memory", format("the weights ({}) and working memory leave no room for a KV cache", format_gib(weights)),
              short_bytes};
    }
    return {
        "kv_cache",
        format("the KV cache needs {} on a device, and {} is left", format_gib(cache), format_gib(cache - short_bytes)),
        short_bytes};
  }

  void record(const OffloadMachine &machine, const LayerPlacement &placement, const Cells &cells) {
    LayerSplit &offload = *plan_.offload;
    offload.slots = job_.slot_count();
    offload.device_slots = placement.counts;
    offload.cpu_moe = placement.cpu_moe;
    offload.host_weight_bytes = Buffers(job_, cells, placement).on_host().weights.bytes;
    std::vector<std::string> patterns;
    std::ranges::transform(placement.spills, std::back_inserter(patterns), spill_pattern);
    offload.host_tensors = options_.host_tensors.value_or(join(patterns, ","));
    if (plan_.fits()) offload.tokens_per_s = stream_tokens_per_s(job_, machine, cells, placement);

    const int64_t longest = std::min(limit_.value_or(kLongestContext), kLongestContext);
    const auto overflows = [&](int64_t steps) {
      const PlacementSearch search(job_, machine, steps * kCellMultiple, /*needs_room=*/false);
      return !search.fits(placement) || host_spare(machine, search.cells(), placement, /*needs_room=*/false) < 0;
    };
    plan_.max_context =
        std::min(longest, (least_where(1, ceil_div(longest, kCellMultiple), overflows) - 1) * kCellMultiple);
    plan_.max_concurrency = plan_.fits() ? job_.concurrency : 0;
  }

  Plan &plan_;
  Effort effort_;
  const Options &options_;
  const OffloadJob job_;
  std::optional<int64_t> limit_;
  std::shared_ptr<const Topology> topology_;
  std::vector<OffloadMachine> machines_;  // the sets of devices to try, the smaller first
  std::optional<int32_t> slice_;
  bool none_free_ = false;
};

}  // namespace

std::optional<Plan> plan_offload(PlanRequest &&request, Effort effort) {
  Plan plan{std::move(request)};
  plan.engine = choose_engine(plan.request.options.engine.value_or(std::string(kGgufEngine)));
  plan.offload = {gguf_of(plan.request)};
  if (!OffloadPlanner(plan, effort).run()) return std::nullopt;
  return plan;
}

int64_t usual_host_bytes() { return static_cast<const LlamaCpp &>(*choose_engine(kGgufEngine).release).usual_host; }

}  // namespace accelplan
