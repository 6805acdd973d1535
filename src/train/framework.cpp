#include "train/framework.hpp"

#include <algorithm>
#include <array>

#include "base/document.hpp"
#include "base/embedded.hpp"
#include "base/lasting.hpp"
#include "base/text.hpp"

namespace accelplan {
namespace {

constexpr std::string_view kFrameworkNames[] = {"fsdp", "deepspeed", "megatron"};

template <typename Enum, typename Names>
Enum choice_at(Node node, const Names &names) {
  const auto found = std::ranges::find(names, node.text());
  if (found == std::end(names)) node.fail_expected(join(names, " or "));
  return static_cast<Enum>(found - std::begin(names));
}

// A row changes only the keys that it gives.
void lay_over(Node node, bool &value) { value = node.boolean_or(value); }
void lay_over(Node node, int64_t &value) { value = node.optional_integer().value_or(value); }
void lay_over(Node node, std::string &value) { value = std::string(node.text_or(value)); }
void lay_over(Node node, Recompute &value) { value = choice_at<Recompute>(node, kRecomputeNames); }
void lay_over(Node node, TrainingAxis &value) { value = choice_at<TrainingAxis>(node, kTrainingAxisNames); }
void lay_over(Node node, std::pair<TrainingAxis, TrainingAxis> &axes) {
  lay_over(*node.begin(), axes.first);
  lay_over(*++node.begin(), axes.second);
}
void lay_over(Node node, NamedTexts &texts) {
  if (node) texts.clear();
  for (const Node member : node.object()) texts.emplace_back(member.key(), member.text());
}
template <typename Item>
void lay_over(Node node, std::vector<Item> &items) {
  if (node) items.clear();
  for (const Node item : node.list()) lay_over(item, items.emplace_back());
}

void lay_over(Node row, FrameworkProfile &profile) {
  lay_over(row["since"], profile.since);
  lay_over(row["file_name"], profile.file_name);
  lay_over(row["no_vendors"], profile.no_vendors);
  lay_over(row["no_qlora_vendors"], profile.no_qlora_vendors);
  lay_over(row["ports"], profile.ports);
  lay_over(row["forks"], profile.forks);
  lay_over(row["proposed_axes"], profile.proposed_axes);
  lay_over(row["proposed_stages"], profile.proposed_stages);
  lay_over(row["proposed_recomputation"], profile.proposed_recomputation);
  lay_over(row["optimizer_offload_stage"], profile.optimizer_offload_stage);
  lay_over(row["parameter_offload_stage"], profile.parameter_offload_stage);
  lay_over(row["pure_bf16_stage"], profile.pure_bf16_stage);
  lay_over(row["pipeline_most_stage"], profile.pipeline_most_stage);
  lay_over(row["port_most_stage"], profile.port_most_stage);
  lay_over(row["sequence_parallel"], profile.sequence_parallel);
  lay_over(row["hybrid_sharding"], profile.hybrid_sharding);
  lay_over(row["tp_exceeds_kv_heads"], profile.tp_exceeds_kv_heads);
  lay_over(row["spare_layers_first"], profile.spare_layers_first);
  lay_over(row["context_splits_heads"], profile.context_splits_heads);
  lay_over(row["context_splits_recurrence"], profile.context_splits_recurrence);
  lay_over(row["context_shards_weights"], profile.context_shards_weights);
  lay_over(row["exclusive_axes"], profile.exclusive_axes);
  lay_over(row["expert_architectures"], profile.expert_architectures);
  lay_over(row["architectures"], profile.architectures);
}

std::vector<FrameworkProfile> read_releases(Framework framework) {
  const std::string path = format("frameworks/{}.json", kFrameworkNames[static_cast<size_t>(framework)]);
  const auto document = Document::from_json(embedded_file(path).value(), path);
  std::vector<FrameworkProfile> releases;
  FrameworkProfile profile;
  profile.framework = framework;
  profile.title = document.root()["title"].text();
  profile.package = document.root()["package"].text();
  for (const Node row : document.root()["profiles"]) {
    lay_over(row, profile);
    releases.push_back(profile);
  }
  return releases;
}

auto read_all_releases() {
  return std::array{read_releases(Framework::fsdp), read_releases(Framework::deepspeed),
                    read_releases(Framework::megatron)};
}

// Oldest first.
const std::vector<FrameworkProfile> &releases_of(Framework framework) {
  return lasting<read_all_releases>()[static_cast<size_t>(framework)];
}

}  // namespace

const FrameworkProfile &profile_of(const TrainingJob &job) {
  return job.release != nullptr ? *job.release : releases_of(job.framework).back();
}

std::optional<FrameworkChoice> find_framework(std::string_view spec) {
  const size_t at = spec.find('@');
  const auto *name = std::ranges::find(kFrameworkNames, to_lower(spec.substr(0, at)));
  if (name == std::end(kFrameworkNames)) return std::nullopt;
  const auto &releases = releases_of(static_cast<Framework>(name - kFrameworkNames));
  const FrameworkProfile *release = &releases.back();
  std::string_view asked = release->since;
  if (at != std::string_view::npos) {
    asked = spec.substr(at + 1);
    const auto version = parse_engine_version(asked);
    if (!version) {
      fail(Status::invalid_argument, "bad_option", "engine must be like {} or {}@{}, not {}", *name, *name,
           release->since, quote(spec));
    }
    while (release != releases.data() && parse_engine_version(release->since) > version) --release;
  }
  return FrameworkChoice{release->framework, std::string(*name), release->title,
                         std::string(asked), release->since,     release};
}

}  // namespace accelplan
