#include "import/llama_server.hpp"

#include "base/checked.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "import/check.hpp"
#include "import/unknown.hpp"
#include "model/builder.hpp"
#include "model/gguf/convert.hpp"
#include "model/gguf/files.hpp"
#include "offload/job.hpp"

namespace accelplan {
namespace {

constexpr int64_t kDefaultSlots = 4;

class LlamaFlags {
 public:
  LlamaFlags(EngineCommand &command, const NamedTexts &flags)
      : command_(command), start_(*command.llama), flags_(flags) {}

  NamedTexts read() {
    read_model();
    read_context();
    read_cache();
    read_placement();
    read_devices();
    return std::move(values_);
  }

 private:
  // The last one counts.
  std::optional<std::string_view> text(std::string_view flag) const {
    const auto found = std::ranges::find(flags_.rbegin(), flags_.rend(), flag, &NamedText::first);
    return found != flags_.rend() ? std::optional<std::string_view>(found->second) : std::nullopt;
  }
  std::optional<int64_t> number(std::string_view flag) const { return parse_integer(text(flag).value_or("")); }

  // Empty for "auto" too.
  std::optional<bool> truth(std::string_view flag) const {
    const std::string_view word = text(flag).value_or("auto");
    if (word.empty() || is_word_of(word, "on enabled true 1")) return true;
    if (is_word_of(word, "off disabled false 0")) return false;
    if (!is_word_of(word, "auto -1")) refuse(flag, "on, off or auto");
    return std::nullopt;
  }

  [[noreturn]] void refuse(std::string_view flag, std::string_view expected) const {
    fail(Status::invalid_argument, "bad_argument", "{} in {} takes {}, not {}", flag, kGgufEngine, expected,
         quote(*text(flag)));
  }
  void set(std::string_view option, const auto &value) { values_.emplace_back(option, format("{}", value)); }
  void leave_unread(std::string flag) {
    if (std::ranges::count(command_.unread, flag, &EngineCommand::Unread::name) == 0)
      command_.unread.push_back({std::move(flag), Bearing::memory});
  }

  void read_model() {
    const auto repository = text("-hf"), file = text("-hff");
    command_.model = repository && file ? format("{}:{}", split(*repository, ':').front(), *file)
                                        : std::string(repository.value_or(text("-m").value_or("")));
    if (truth("--no-mmproj") == true) return;
    start_.projector = text("--mmproj").value_or("");
    start_.fetches_projector = repository.has_value();
  }

  void read_context() {
    // It makes a cache of any size, and only warns.
    command_.may_exceed_context = true;
    start_.fits_itself = truth("-fit") != false;
    const bool is_server = program_of(command_.words[command_.program]) == "llama-server";
    const int64_t slots = number("-np").value_or(is_server ? -1 : 1), pool = number("-c").value_or(0);
    if (slots == 0 || slots > limits::kDevices) refuse("-np", "a number of slots");
    if (pool < 0 || pool > kLongestContext) refuse("-c", "a number of tokens");
    const auto is_sharing = [](const NamedText &flag) { return flag.first == "-kvu" || flag.first == "-no-kvu"; };
    const auto sharing = std::ranges::find_if(flags_.rbegin(), flags_.rend(), is_sharing);
    const bool is_unified = sharing != flags_.rend() && sharing->first == "-kvu" && truth("-kvu") == true;
    start_.has_default_slots = slots < 0;
    if (slots > 0) set(is_unified ? "max-seqs" : "concurrency", slots);
    if (pool > 0)
      set("context", slots > 1 && !is_unified
                         ? round_up(std::max<int64_t>(1, round_up(pool, kCellMultiple) / slots), kCellMultiple)
                         : pool);
    command_.fits_context = !text("-c") && start_.fits_itself;
    const auto logical = number("-b"), physical = number("-ub");
    if (!logical && !physical) return;
    const auto &engine = static_cast<const LlamaCpp &>(*choose_engine(kGgufEngine).release);
    const int64_t most = logical.value_or(engine.logical_batch);
    set("max-batched-tokens", physical == 0 ? most : std::min(most, physical.value_or(engine.batched_tokens)));
  }

  void read_cache() {
    const auto type_of = [&](std::string_view flag) {
      const std::string_view type = text(flag).value_or("f16");
      if (!is_word_of(type, "f32 f16 bf16 q8_0 q5_1 q5_0 q4_1 q4_0 iq4_nl"))
        refuse(flag, "a type such as f16, q8_0 or q4_0");
      return type == "bf16" ? "bfloat16" : type;
    };
    const std::string_view keys = type_of("-ctk"), values = type_of("-ctv");
    if (text("-ctk")) set("kv-dtype", keys);
    if (values != keys) set("kv-value-dtype", values);
    if (const auto is_on = truth("-fa")) set("flash-attention", *is_on);
    if (truth("--swa-full") == true) set("swa-full", true);
  }

  void read_placement() {
    if (const auto layers = text("-ngl"); layers && !is_word_of(*layers, "auto -1")) {
      if (layers != "all" && !number("-ngl")) refuse("-ngl", "a number, auto or all");
      set("gpu-layers", number("-ngl") >= 0 ? *number("-ngl") : kAllLayers);
    }
    if (truth("-cmoe") == true) {
      set("cpu-moe", kAllLayers);
    } else if (const auto layers = number("-ncmoe"); layers && layers != 0) {
      set("cpu-moe", *layers);
    }
    if (const auto shares = text("-ts"); shares && shares->find_first_not_of("0.,/") != std::string_view::npos)
      set("tensor-split", *shares);
    read_overrides();
  }

  // A tensor takes the first rule that matches it, so those after one for a device are not known to hold.
  void read_overrides() {
    std::vector<std::string_view> patterns;
    bool has_other_target = false;
    for (const auto &[flag, rules] : flags_) {
      for (const std::string_view rule : flag == "-ot" ? split(rules, ',') : std::vector<std::string_view>()) {
        const size_t equals = rule.find('=');
        if (equals == std::string_view::npos) refuse(flag, "PATTERN=CPU");
        has_other_target |= rule.substr(equals + 1) != "CPU";
        if (!has_other_target) patterns.push_back(equals > 0 ? rule.substr(0, equals) : ".");
      }
    }
    if (has_other_target) leave_unread("-ot");
    if (!patterns.empty()) set("host-tensors", join(patterns, ","));
  }

  void read_devices() {
    std::vector<int64_t> &devices = start_.devices;
    start_.is_on_cpu = text("-dev") == "none";
    for (const std::string_view name :
         text("-dev") && !start_.is_on_cpu ? split(*text("-dev"), ',') : std::vector<std::string_view>()) {
      const auto index = parse_integer(name.substr(name.find_last_not_of("0123456789") + 1));
      if (!index || name.starts_with("RPC") || (!devices.empty() && *index <= devices.back())) leave_unread("-dev");
      if (index && std::ranges::count(devices, *index) == 0) devices.push_back(*index);
    }
    const std::string_view mode = text("-sm").value_or("layer");
    if (!is_word_of(mode, "layer none row tensor")) refuse("-sm", "layer, none, row or tensor");
    if (mode != "layer" && mode != "none") leave_unread("-sm");
    if (mode != "none") return;
    const int64_t main = number("-mg").value_or(0);
    start_.is_on_cpu |= main < 0;
    if (!devices.empty() && main >= std::ssize(devices)) refuse("-mg", "the number of one of -dev's devices");
    if (main >= 0) devices = {devices.empty() ? main : devices[static_cast<size_t>(main)]};
  }

  EngineCommand &command_;
  LlamaStart &start_;
  const NamedTexts &flags_;
  NamedTexts values_;
};

// As in "Qwen3-8B-Q4_K_M.gguf" and "org/name:Q4_K_M".
std::optional<Quant> mix_named_in(std::string_view name) {
  name = has_gguf_name(name) ? gguf_stem(name) : name;
  constexpr std::string_view kBefore = "PATH_TO_", kAfter = "_CHECKPOINT";  // as our own commands have it
  if (name.starts_with(kBefore) && name.substr(kBefore.size()).ends_with(kAfter))
    name = name.substr(kBefore.size(), name.size() - kBefore.size() - kAfter.size());
  Options options;
  try {
    set_option(options, "quant", name.substr(name.find_last_of("-.:") + 1));
  } catch (const Error &) {
    return std::nullopt;
  }
  return options.quant && is_gguf_mix(*options.quant) ? options.quant : std::nullopt;
}

// With no tag, a repository gives the mix that llama.cpp would fetch.
struct PublishedFile {
  const PublishedGguf *repository;
  Quant mix;
};
std::optional<PublishedFile> published_file(std::string_view name) {
  for (const PublishedGguf &each : published_ggufs()) {
    if (!equal_ignoring_case(each.repository, name.substr(0, name.find(':')))) continue;
    const Quant usual = std::ranges::count(each.mixes, Quant::Q4_K_M) > 0 ? Quant::Q4_K_M : each.mixes.back();
    if (const auto mix = contains(name, ":") ? mix_named_in(name) : usual) return PublishedFile{&each, *mix};
  }
  return std::nullopt;
}

void pin_model(CheckedJob &job, PlanRequest &request) {
  const LlamaStart &start = *job.command.llama;
  const Model &model = *request.model;
  if (!model.is_gguf) {
    const auto published = published_file(job.command.model);
    request.options.quant = published ? published->mix : mix_named_in(job.command.model);
    if (!request.options.quant) job.unread.emplace_back("the file's quantization");
  }
  const bool has_towers = !model.towers.empty();
  if (start.projector.empty() ? start.fetches_projector && has_towers && !model.is_gguf
                              : !has_towers || !model.is_gguf) {
    job.unread.emplace_back("--mmproj");
  }
  if (has_towers && start.projector.empty() && !start.fetches_projector) request.options.text_only = true;
}

void pin_devices(CheckedJob &job, PlanRequest &request) {
  const LlamaStart &start = *job.command.llama;
  Options &options = request.options;
  if (start.is_on_cpu && request.topology->device_count() > 0) {
    const Machine &machine = request.topology->machines().front();
    if (!options.host_memory) options.host_memory = machine.known_host_bytes();
    options.device_memory.reset();
    options.devices.reset();
    options.env.clear();
    request.topology = Topology::from_name(request.topology->catalog(), "cpu");
  }
  if (request.topology->device_count() == 0) options.tensor_split.reset();
  if (start.devices.empty() || options.devices || request.topology->device_count() == 0) return;
  // A visibility variable numbers them anew.
  const bool are_first = std::ranges::max(start.devices) + 1 == std::ssize(start.devices);
  options.devices = options.env.empty() ? format("[{}]", join(start.devices, ",")) : format("{}", start.devices.size());
  if (!options.env.empty() && !are_first && std::ranges::count(job.unread, "-dev") == 0)
    job.unread.emplace_back("-dev");
}

}  // namespace

NamedTexts read_llama_flags(EngineCommand &command, const NamedTexts &flags) {
  return LlamaFlags(command, flags).read();
}

std::shared_ptr<const Model> preset_of_repository(const EngineCommand &command) {
  const auto published = command.llama ? published_file(command.model) : std::nullopt;
  if (!published) return nullptr;
  ModelBuilder builder;
  builder.add_name(published->repository->preset);
  return std::make_shared<const Model>(builder.build());
}

void pin_llama_start(CheckedJob &job, PlanRequest &request) {
  const LlamaStart &start = *job.command.llama;
  Options &options = request.options;
  options.pp.reset();
  if (start.has_default_slots) options.max_seqs = kDefaultSlots;
  if (!start.fits_itself && !options.gpu_layers) options.gpu_layers = kAllLayers;
  if (!start.fits_itself && !job.command.options.context && options.context) {
    options.context = ceil_div(*options.context, options.concurrency.value_or(1));
  }
  pin_model(job, request);
  pin_devices(job, request);
}

bool is_rewritten_for_llama(const EngineCommand &command, const NamedTexts &remedy, std::string_view setting) {
  const auto changes = [&](std::string_view options) {
    return std::ranges::any_of(remedy, [&](const NamedText &flag) { return is_word_of(flag.first, options); });
  };
  constexpr std::string_view kSlots = "context concurrency max-seqs unified",
                             kCache = "kv-dtype kv-value-dtype flash-attention";
  if (is_word_of(setting, kSlots)) return changes(kSlots) || !command.options.context;
  if (is_word_of(setting, kCache)) return changes(kCache);
  return is_word_of(setting, "gpu-layers cpu-moe tensor-split host-tensors");
}

}  // namespace accelplan
