#include "planner/remedy_finder.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/units.hpp"
#include "planner/recommend.hpp"

namespace accelplan {
namespace {

constexpr int64_t kCardsInAMachine = 8;

std::string use_cards(int64_t count, const Accelerator &card) {
  return count > 1 ? format("Use {} {} cards", count, card.id) : format("Use one {}", card.id);
}

}  // namespace

RemedyFinder::RemedyFinder(const Plan &plan)
    : plan_(plan), options_(plan.request.options), topology_(*plan.request.topology) {
  const auto limit = enforced_context(*plan.request.model, options_);
  is_too_long_ = limit && plan.context > *limit;
  context_ = is_too_long_ ? *limit : plan.context;
  if (is_too_long_) base_.options = {{"context", format("{}", context_)}};
}

Remedy RemedyFinder::with(std::string_view name, std::string value) const {
  Remedy remedy = base_;
  set_flag(remedy.options, name, std::move(value));
  return remedy;
}

PlanRequest with_remedy(PlanRequest request, const Remedy &remedy) {
  for (const auto &[name, value] : remedy.options) {
    clear_option(request.options, name);
    set_option(request.options, name, value);
  }
  for (const auto &[name, value] : remedy.hardware) {
    if (name != "on") {
      set_option(request.options, name, value);
      continue;
    }
    request.topology = Topology::from_name(request.topology->catalog(), value);
    request.free.reset();
  }
  return request;
}

std::optional<RemedyFinder::Trial> RemedyFinder::attempt(Remedy remedy,
                                                         const std::function<void(Options &)> &adjust) const {
  try {
    PlanRequest request = with_remedy(plan_.request, remedy);
    adjust(request.options);
    auto plan = search_plan(request, Effort::only_room);
    if (!plan && clear_pins(request.options)) plan = search_plan(std::move(request), Effort::only_room);
    if (!plan) return std::nullopt;
    return Trial{std::move(remedy), std::move(*plan)};
  } catch (const Error &error) {
    // Such as a visibility variable that means nothing on the other hardware.
    if (error.status() == Status::no_memory) throw;
    return std::nullopt;
  }
}

std::optional<RemedyFinder::Trial> RemedyFinder::attempt(Remedy remedy) const {
  auto trial = attempt(std::move(remedy), [](Options & /*options*/) {});
  return trial && trial->plan.context >= context_ ? trial : std::nullopt;
}

bool RemedyFinder::has_room(const Remedy &remedy) const {
  return search_plan(with_remedy(plan_.request, remedy), Effort::any_fit)->has_room();
}

bool RemedyFinder::offer(std::optional<Trial> trial, const std::string &message) {
  if (!trial) return false;
  Remedy &remedy = trial->remedy;
  const PlanDetails details = details_of(trial->plan);
  // The user's own pins change first; the rest are named only where the search would still miss the mesh.
  const auto name_pins = [&](bool only_given) {
    for (const std::string_view name : kPins) {
      const auto given = option_text(options_, name), wanted = option_text(details.options, name);
      const bool is_news =
          given ? given != wanted : !only_given && wanted != "false" && (name != "cp" || wanted != "1");
      if (wanted && is_news) set_flag(remedy.options, name, *wanted);
    }
    return has_room(remedy);
  };
  if (!has_room(remedy) && !name_pins(/*only_given=*/true) && !name_pins(/*only_given=*/false)) return false;
  const auto replaces_pin = [&](std::string_view axis) {
    return option_text(options_, axis) && option_text(options_, axis) != option_text(details.options, axis);
  };
  const bool is_unsaid = remedy.hardware.empty() && !contains(message, details.layout_words) &&
                         std::ranges::any_of(std::array{"tp", "pp"}, replaces_pin);
  remedy.message = message + (is_unsaid ? ", with " + details.layout_words : "") + details.caveats;
  if (remedy.needs_checkpoint) remedy.message += "; needs another checkpoint";
  if (remedy.changes_quality) remedy.message += remedy.needs_checkpoint ? ", and changes quality" : "; changes quality";
  remedies_.push_back(std::move(remedy));
  return true;
}

void RemedyFinder::extend_context() {
  const Model &model = *plan_.request.model;
  if (!is_too_long_ || !model.unscaled_context) return;
  const double factor = std::ceil(static_cast<double>(plan_.context) / static_cast<double>(*model.unscaled_context));
  offer(attempt({.options = {{"rope-factor", format("{}", factor)}}, .changes_quality = true}),
        "Stretch the context with YaRN");
}

bool RemedyFinder::keep_the_workload() {
  if (const auto trial = attempt(base_)) {
    return offer(trial, is_too_long_ ? format("Use the model's own context of {}", format_count(context_))
                                     : format("Use {}", details_of(trial->plan).layout_words));
  }
  for (const std::string_view limit : {"devices", "machines"}) {
    Remedy wider = base_;
    set_flag(wider.hardware, limit, "all");
    if (option_text(options_, limit)) offer(attempt(wider), format("Use more of the {}", limit));
  }
  if (options_.max_machines) {
    const auto trial = attempt(base_, [](Options &options) { options.max_machines.reset(); });
    const size_t machines = trial ? trial->plan.machines().size() : 0;
    Remedy wider = base_;
    set_flag(wider.hardware, "max-machines", format("{}", machines));
    if (std::cmp_greater(machines, *options_.max_machines)) offer(attempt(wider), format("Span {} machines", machines));
  }
  return false;
}

Remedy RemedyFinder::on(std::string hardware, int64_t nodes) const {
  Remedy remedy = base_;
  if (!hardware.empty()) set_flag(remedy.hardware, "on", std::move(hardware));
  if (nodes > 1 || options_.nodes) set_flag(remedy.hardware, "nodes", format("{}", nodes));
  if (options_.devices) set_flag(remedy.hardware, "devices", "all");
  if (options_.machines) set_flag(remedy.hardware, "machines", "all");
  return remedy;
}

void RemedyFinder::add_hardware() {
  const Instance *instance = topology_.machines().front().instance;
  const bool added_cards = instance == nullptr && add_cards();
  const bool added_machines = !added_cards && add_machines(instance);
  const bool enlarged = instance == nullptr && use_larger_cards();
  if (instance != nullptr || !(added_cards || added_machines || enlarged)) rent(instance);
}

bool RemedyFinder::add_cards() {
  const Accelerator *card = plan_.group.accelerator;
  if (card == nullptr || !card->in_catalog || card->is_whole_machine() || topology_.machines().size() != 1)
    return false;
  const bool has_free_card = !plan_.group.placement.devices.empty();
  for (int64_t count = has_free_card ? topology_.device_count() + 1 : 1; count <= kCardsInAMachine; ++count) {
    if (offer(attempt(on(format("{}x{}", count, card->id))), use_cards(count, *card))) return true;
  }
  return false;
}

bool RemedyFinder::add_machines(const Instance *instance) {
  const bool is_one_machine = topology_.machines().size() == 1 && !plan_.request.free;
  // A variable that hides devices would hide them on each further machine too.
  if ((!is_one_machine && instance == nullptr) || !options_.env.empty()) return false;
  const std::string machine = is_one_machine ? "" : instance->id;
  auto trial = attempt(on(machine), [](Options &options) {
    options.nodes = "auto";
    if (!options.input_tokens) options.context = options.context.value_or(kPlainContext);
  });
  const int64_t machines = trial ? std::ssize(trial->plan.machines()) : 1;
  return machines > 1 && offer(attempt(on(machine, machines)), format("Use {} of these machines", machines));
}

bool RemedyFinder::use_larger_cards() {
  const Accelerator *card = plan_.group.accelerator;
  if (card == nullptr) return false;
  std::vector<const Accelerator *> larger;
  for (const Accelerator &other : topology_.catalog()->accelerators()) {
    if (other.vendor == card->vendor && !other.shares_host_memory && !other.usable_is_estimate &&
        other.usable_bytes >= plan_.group.tightest_stage().memory.total_bytes && &other != card) {
      larger.push_back(&other);
    }
  }
  std::ranges::stable_sort(larger, {}, &Accelerator::usable_bytes);
  const int64_t count = std::min<int64_t>(std::ssize(topology_.layout_of(0).devices()), kCardsInAMachine);
  return std::ranges::any_of(larger, [&](const Accelerator *other) {
    return offer(attempt(on(format("{}x{}", count, other->id))), use_cards(count, *other));
  });
}

// The cheapest single machine of the same provider, else the cheapest of any number.
void RemedyFinder::rent(const Instance *current) {
  // A given device memory would hold for every instance too, and describe none that can be rented.
  if (plan_.request.model->is_only_a_size() || options_.device_memory) return;
  Options options = with_remedy(plan_.request, base_).options;
  clear_pins(options);
  options.nodes = options.devices = options.machines = std::nullopt;
  options.tokens.reset();
  options.shared.reset();
  options.env.clear();
  options.context = context_;
  if (current != nullptr && !current->provider.empty()) options.provider = current->provider;
  auto choices = recommend(plan_.request.model, topology_.catalog(), options).choices;
  std::ranges::stable_partition(choices, [](const RentalChoice &choice) { return choice.plan.group.machines == 1; });
  for (const RentalChoice &choice : choices) {
    if (current != nullptr && choice.hardware == current->id) continue;
    const int64_t nodes = std::ssize(choice.plan.machines());
    const auto price = choice.plan.usd_per_hour();
    if (offer(attempt(on(choice.hardware, nodes)),
              format("Rent {}{}{}", nodes > 1 ? format("{} x ", nodes) : "", choice.hardware,
                     price ? format(" at ${:.2f} an hour", *price) : ""))) {
      return;
    }
  }
}

}  // namespace accelplan
