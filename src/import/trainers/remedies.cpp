// The changes to a trainer's own keys that make its job fit.
#include "base/text.hpp"
#include "base/units.hpp"
#include "import/trainers/command.hpp"
#include "import/trainers/options.hpp"
#include "import/trainers/plan.hpp"
#include "import/typos.hpp"
#include "launch/process.hpp"
#include "planner/remedy_finder.hpp"
#include "train/counts.hpp"

namespace accelplan {
namespace {

constexpr int64_t kShortestLength = 256, kTwentieths = 20;

// Where a changed key goes: into the config, or onto the command as --KEY VALUE or KEY=VALUE.
enum class KeyForm : uint8_t { config_line, flag, assignment };

KeyForm key_form_of(const TrainerJob &job) {
  if (job.words.empty()) return KeyForm::config_line;
  if (job.table->flags_override || job.config.empty()) return KeyForm::flag;
  // As LLaMA-Factory's commands do, after the config.
  const auto assigns = [&](const TrainerFlag &flag) { return job.words[flag.first].starts_with(flag.key + "="); };
  return std::ranges::any_of(trainer_flags(job), assigns) ? KeyForm::assignment : KeyForm::config_line;
}

// Changes to the keys, each checked by reading the job again and planning it.
class KeyRemedies {
 public:
  KeyRemedies(const TrainerJob &job, const Plan &plan)
      : job_(job),
        table_(*job.table),
        plan_(plan),
        context_(context_of(plan)),
        reading_(read_trainer_job(job, context_)),
        form_(key_form_of(job)) {}

  struct Found {
    Remedy remedy;
    NamedTexts keys;
  };

  std::vector<Found> find() {
    offer_first(fewer_processes());
    offer_first(smaller_batches());
    offer_first(generator_changes());
    offer_each(/*changes_quality=*/false);
    if (found_.empty()) offer_together(/*may_change_quality=*/false);
    offer_each(/*changes_quality=*/true);
    if (found_.empty()) offer_together(/*may_change_quality=*/true);
    // Last, since it cuts the examples short.
    offer_first(shorter_lengths());
    return std::move(found_);
  }

  // The job's own command with these flags, or lines for its config.
  std::string text_to_paste(const NamedTexts &keys, MendedWords mended) const {
    if (form_ == KeyForm::config_line) return format("# In {}:\n{}\n", quote(job_.config), join(lines_of(keys), "\n"));
    std::vector<std::string> variables = job_.assignments, words;
    for (const TrainerSetting &setting : job_.settings) {
      if (!setting.key.starts_with('$')) continue;
      std::string word = format("{}={}", setting.key.substr(1), setting.value);
      if (std::ranges::count(variables, word) == 0) variables.push_back(std::move(word));
    }
    for (const TrainerFlag &flag : trainer_flags(job_)) {
      if (!text_named(keys, flag.key).empty()) mended.drop(flag.first, flag.end);
    }
    for (size_t i = 0; i < mended.words.size(); ++i) {
      if (!mended.is_dropped[i]) words.push_back(mended.words[i]);
    }
    for (const auto &[key, value] : keys) {
      if (form_ == KeyForm::flag) {
        words.insert(words.end(), {"--" + key, value});
      } else {
        words.push_back(format("{}={}", key, value));
      }
    }
    return public_command(variables, words, nullptr);
  }

 private:
  using Edits = std::vector<KeyRemedy>;

  std::vector<std::string> lines_of(const NamedTexts &keys) const {
    std::vector<std::string> lines;
    for (const auto &[key, value] : keys) {
      switch (form_) {
        case KeyForm::config_line: lines.push_back(format("{}: {}", key, value)); break;
        case KeyForm::flag: lines.push_back(format("--{} {}", key, shell_word(value))); break;
        case KeyForm::assignment: lines.push_back(format("{}={}", key, shell_word(value))); break;
      }
    }
    return lines;
  }

  // Less what the job has already. A list keeps the items that it had.
  NamedTexts keys_of(std::span<const KeyRemedy> edits) const {
    NamedTexts keys;
    for (const KeyRemedy &edit : edits) {
      for (const auto &[key, value] : edit.keys) {
        const TrainerSetting *own = job_.find(table_.known_name(key));
        const bool is_list = own != nullptr && value.starts_with('[') && has_only_alphanumerics_and("_.,", own->value);
        set_flag(keys, key, is_list ? format("[{},{}", own->value, value.substr(1)) : value);
        if (own != nullptr ? own->value == value : value == "false") keys.pop_back();
      }
      for (const auto &[key, value] : edit.unless_set) {
        if (job_.find(key) == nullptr) set_flag(keys, key, value);
      }
    }
    return keys;
  }

  // Empty when the trainer would refuse them, or its command would override them.
  std::optional<Plan> plan_with(const NamedTexts &keys) const {
    TrainerJob job = job_;
    try {
      for (const auto &[key, value] : keys) {
        const TrainerSetting *own = job.find(table_.known_name(key));
        // A nested key cannot be pasted beside its object.
        if (contains(key, ".") || (own != nullptr && own->is_flag && form_ == KeyForm::config_line))
          return std::nullopt;
        std::erase_if(job.settings, [&, &name = key](const TrainerSetting &setting) {
          return setting.named_by == name || setting.key.starts_with(name + ".");
        });
        std::ranges::move(settings_in_text(format("{}: {}", key, value), "", ""), std::back_inserter(job.settings));
        if (std::ranges::count(table_.files, key, &NamedText::first) > 0) {
          add_named(job, key, [](std::string_view /*path*/) { return std::nullopt; });
        }
      }
      return make_plan(trainer_request(plan_.request, read_trainer_job(job, context_).options));
    } catch (const Error &error) {
      if (error.status() == Status::no_memory) throw;
      return std::nullopt;
    }
  }

  bool has_room_with(std::span<const KeyRemedy> edits) const {
    const auto plan = plan_with(keys_of(edits));
    return plan && plan->has_room();
  }

  bool offer(std::span<const KeyRemedy> edits) {
    const NamedTexts keys = keys_of(edits);
    const auto is_within = [&](const Found &earlier) {
      return std::ranges::all_of(earlier.keys, [&](const NamedText &key) { return std::ranges::count(keys, key) > 0; });
    };
    const auto plan = keys.empty() || std::ranges::any_of(found_, is_within) ? std::nullopt : plan_with(keys);
    if (!plan || !plan->has_room()) return false;
    Remedy remedy;
    for (const KeyRemedy &edit : edits) {
      remedy.message +=
          remedy.message.empty() ? edit.message : format(", {}{}", to_lower(edit.message[0]), edit.message.substr(1));
      remedy.changes_quality |= edit.changes_quality;
    }
    // Dropping the 32-bit weights of full training is no free saving.
    remedy.changes_quality |=
        plan->request.options.precision == Precision::bf16_pure && reading_.options.precision != Precision::bf16_pure;
    remedy.message += format(" ({}){}{}", join(lines_of(keys), form_ == KeyForm::config_line ? ", " : " "),
                             details_of(*plan).caveats, remedy.changes_quality ? "; changes quality" : "");
    for_each_option(plan->request.options, [&](const OptionSpec &spec, const auto & /*value*/) {
      const auto before = option_text(plan_.request.options, spec.name),
                 after = option_text(plan->request.options, spec.name);
      if (after == before) return;
      if (after) remedy.options.emplace_back(spec.name, *after);
      if (!after && spec.type == OptionType::toggle) remedy.options.emplace_back(spec.name, "false");
      if (!after && spec.name == "base-dtype") remedy.options.emplace_back(spec.name, "bfloat16");
    });
    found_.push_back({std::move(remedy), keys});
    return true;
  }

  void offer_first(const Edits &edits) {
    for (const KeyRemedy &edit : edits) {
      if (offer({&edit, 1})) return;
    }
  }

  void offer_each(bool changes_quality) {
    for (const KeyRemedy &edit : table_.remedies) {
      if (edit.changes_quality == changes_quality) offer({&edit, 1});
    }
  }

  // Adds each that helps until the job fits, and then takes out those that it can do without.
  void offer_together(bool may_change_quality) {
    Edits all = fewer_processes(), taken;
    const Edits batches = smaller_batches();
    const auto add_if = [&](const auto &test) { std::ranges::copy_if(table_.remedies, std::back_inserter(all), test); };
    add_if([](const KeyRemedy &edit) { return edit.before_batch; });
    if (!batches.empty()) all.push_back(batches.back());
    add_if([&](const KeyRemedy &edit) { return !edit.before_batch && (may_change_quality || !edit.changes_quality); });
    for (const KeyRemedy &edit : all) {
      const auto before = plan_with(keys_of(taken));
      if (before && before->has_room()) break;
      taken.push_back(edit);
      const auto after = plan_with(keys_of(taken));
      if (!before || !after || after->group.slack.bytes < before->group.slack.bytes ||
          after->reasons.size() > before->reasons.size()) {
        taken.pop_back();
      }
    }
    for (size_t i = taken.size(); i-- > 0 && has_room_with(taken);) {
      Edits fewer = taken;
      fewer.erase(fewer.begin() + static_cast<int64_t>(i));
      if (has_room_with(fewer)) taken = std::move(fewer);
    }
    offer(taken);
  }

  std::string key_for(std::string_view fact) const { return std::string(table_.key_for(fact)); }

  // The trainer's own program passes the flag on to Accelerate, where it replaces the count of a config.
  Edits fewer_processes() const {
    if (job_.start != TrainerStart::own_program || job_.find("accelerate_config") == nullptr ||
        reading_.processes <= context_.ranks) {
      return {};
    }
    return {{"Start one process for each GPU", {{key_for("launched"), format("{}", *context_.ranks)}}}};
  }

  // The largest first. The step keeps its examples.
  Edits smaller_batches() const {
    Edits edits;
    if (!reading_.batch || !reading_.accumulation) return edits;
    const int64_t examples = *reading_.batch * *reading_.accumulation;
    const bool names_whole = job_.find(key_for("replica-batch")) != nullptr;
    for (const int64_t batch : divisors_of(examples)) {
      if (batch >= *reading_.batch) break;
      KeyRemedy edit{"Accumulate smaller batches", {{key_for("batch"), format("{}", batch)}}};
      if (!names_whole) edit.keys.emplace_back(key_for("accumulation"), format("{}", examples / batch));
      edits.insert(edits.begin(), std::move(edit));
    }
    return edits;
  }

  Edits shorter_lengths() const {
    Edits edits;
    for (int64_t length = round_context(reading_.length.value_or(0) / 2); length >= kShortestLength;
         length = round_context(length / 2)) {
      edits.push_back(
          {format("Shorten the sequences to {}", format_count(length)), {{key_for("length"), format("{}", length)}}});
    }
    return edits;
  }

  // With the generator's context no longer than the job's, each share from the nearest on, and then a wider generator.
  Edits generator_changes() const {
    Edits edits;
    const Options &options = reading_.options;
    if (!options.generator_share) return edits;
    NamedTexts fixed;
    if (const std::string key = key_for("vllm-length"); !key.empty() && options.generator_context > options.context) {
      fixed.emplace_back(key, format("{}", *options.context));
      edits.push_back({"Limit the generator's context", fixed});
    }
    std::vector<double> shares;
    for (int64_t part = 1; part < kTwentieths; ++part) shares.push_back(static_cast<double>(part) / kTwentieths);
    std::ranges::stable_sort(shares, {}, [&](double share) { return std::abs(share - *options.generator_share); });
    for (int64_t tp = options.generator_tp.value_or(1); tp <= plan_.group.mesh.ranks(); tp *= 2) {
      if (tp > options.generator_tp.value_or(1)) set_flag(fixed, key_for("vllm-tp"), format("{}", tp));
      for (const double share : shares) {
        edits.push_back({"Resize the generator", fixed});
        edits.back().keys.emplace_back(key_for("share"), format("{}", share));
      }
    }
    return edits;
  }

  const TrainerJob &job_;
  const TrainerTable &table_;
  const Plan &plan_;
  TrainerContext context_;
  TrainerReading reading_;
  KeyForm form_;
  std::vector<Found> found_;
};

// Other hardware changes no key, unless the job counts its own processes.
bool needs_no_key(const Remedy &remedy) {
  return !remedy.hardware.empty() && std::ranges::all_of(remedy.options, [](const NamedText &option) {
    return option.first == "dp" || option.first == "shard";
  });
}

}  // namespace

std::string mend_trainer_job(const CheckedJob &job, PlanReport &report) {
  if (report.fits() || !job.trainer->table->is_trainer()) return {};
  KeyRemedies finder(*job.trainer, report);
  const std::vector<KeyRemedies::Found> found = finder.find();
  std::erase_if(report.remedies, [](const Remedy &remedy) { return !needs_no_key(remedy); });
  for (auto each = found.rbegin(); each != found.rend(); ++each)
    report.remedies.insert(report.remedies.begin(), each->remedy);
  return found.empty() ? "" : finder.text_to_paste(found.front().keys, MendedWords(job));
}

}  // namespace accelplan
