// llama.cpp's start-up log, as the command that would log it and the buffers that it printed.
#include <cmath>
#include <map>

#include "base/units.hpp"
#include "import/files/readers.hpp"
#include "import/logs/patterns.hpp"

namespace accelplan {
namespace {

constexpr size_t kMostModels = 64, kMostDevices = 64;
constexpr std::string_view kMetadata = "loaded meta data with ", kLoading = "load_model: loading model '";

// What follows the first `start`, up to `end` or the line's own end.
std::optional<std::string_view> text_after(std::string_view line, std::string_view start, std::string_view end = "\n") {
  const size_t at = line.find(start);
  if (at == std::string_view::npos) return std::nullopt;
  line.remove_prefix(at + start.size());
  return line.substr(0, line.find(end));
}

// Of "NAME = VALUE", with any number of spaces.
std::string_view value_named(std::string_view line, std::string_view name) {
  const std::string_view rest = trim(text_after(line, name).value_or(""));
  const std::string_view value = rest.starts_with('=') ? trim(rest.substr(1)) : "";
  return value.substr(0, value.find_first_of(" ,"));
}

struct LlamaLoad {
  int64_t line = 0;
  std::string model, card, outcome;
  std::map<std::string, std::string> flags;
  std::map<std::string, Figures> buffers;  // by device, or "" for the host
  std::vector<std::string> devices;
  bool has_metadata = false, has_draft = false, is_in_draft = false;
};

// Of one container.
class LlamaLogReader {
 public:
  explicit LlamaLogReader(const Source &source) : source_(source) {}

  void read(std::string_view line, int64_t number) {
    number_ = number;
    read_version(line);
    read_card(line);
    read_model(line);
    if (load_.line == 0 || load_.outcome == "ok") return;
    read_outcome(line);
    if (load_.is_in_draft) return;
    read_settings(line);
    read_buffer_size(line);
  }

  // Only the last start of each model counts.
  void add_jobs_to(Jobs &jobs) {
    finish();
    for (auto &[model, job] : jobs_) jobs.push_back(std::move(job));
  }

 private:
  void read_version(std::string_view line) {
    for (const std::string_view start : {"build_info: b", "build: ", ": build "}) {
      const std::string_view rest = text_after(line, start).value_or("");
      const size_t digits = std::min(rest.find_first_not_of("0123456789"), rest.size());
      const auto build = parse_integer(rest.substr(0, digits));
      // A build outside a checkout counts itself 0 or 1.
      if (build > 1 && build < INT32_MAX &&
          (rest.substr(digits).starts_with('-') || rest.substr(digits).starts_with(" (")))
        version_ = format("b{}", *build);
    }
  }

  void read_card(std::string_view line) {
    if (const auto name = text_after(line, "  Device 0: ", ",")) card_ = *name;
    if (const auto name = text_after(line, "  - CUDA0 "); name && contains(*name, " MiB")) {
      card_ = trim(text_after(*name, ": ", " (").value_or(""));
      const auto mib = parse_integer(text_after(*name, " (", " MiB").value_or(""));
      if (mib > 0 && mib < INT32_MAX) card_bytes_ = *mib * kMiB;
    }
    const auto device = text_after(line, ": using device ", " (");
    if (!device || load_.is_in_draft || load_.devices.size() == kMostDevices) return;
    if (load_.devices.empty())
      load_.card = text_after(line.substr(line.find(": using device ")), " (", ")").value_or("");
    if (std::ranges::count(load_.devices, *device) == 0) load_.devices.emplace_back(*device);
  }

  // Fitting loads the model several times before the real one, and a draft model follows.
  void read_model(std::string_view line) {
    const auto named = text_after(line, kLoading, "'");
    const auto path = contains(line, kMetadata) ? text_after(line, " tensors from ", " (version ") : std::nullopt;
    if (!named && !path) return;
    if (named || !load_.outcome.empty()) finish();
    if (load_.line == 0) load_.line = number_;
    load_.is_in_draft = path && load_.has_metadata && *path != load_.model;
    load_.has_draft |= load_.is_in_draft;
    if (load_.is_in_draft) return;
    load_.model = path ? *path : *named;
    load_.has_metadata = path.has_value();
    load_.flags.clear();
    load_.buffers.clear();
  }

  void read_outcome(std::string_view line) {
    const auto has = [&](std::string_view text) { return contains(line, text); };
    std::string outcome;
    if (has("error loading model: unable to allocate ")) {
      outcome = "oom_loading";
    } else if (has("failed to allocate buffer for kv cache") || has("failed to allocate buffer for rs cache")) {
      outcome = "no_kv_memory";
    } else if (has("failed to allocate compute pp buffers") || has("failed to allocate compute tg buffers") ||
               has("error: out of memory")) {
      outcome = "oom_after_kv";
    } else if (has("load_model: failed to load model") || has("exiting due to model loading error")) {
      outcome = "failed";
    } else if (has(" listening on ") || has("llama runner started in ") || has(": model loaded")) {
      outcome = "ok";
    }
    if (outcome.empty() || !load_.outcome.empty()) return;
    load_.outcome = outcome;
    load_.line = number_;
  }

  void read_settings(std::string_view line) {
    const auto take = [&](const char *flag, std::optional<std::string_view> value, bool is_number = true) {
      if (value && !value->empty() && (!is_number || parse_integer(*value) >= 0))
        load_.flags.insert_or_assign(flag, std::string(*value));
    };
    take("-c", value_named(line, "llama_context: n_ctx "));
    take("-np", value_named(line, "llama_context: n_seq_max "));
    take("-np", value_named(line, " n_slots "));
    take("-b", value_named(line, "llama_context: n_batch "));
    take("-ub", value_named(line, "llama_context: n_ubatch "));
    take("-fa", value_named(line, "llama_context: flash_attn "), false);
    take("-fa", text_after(line, "Flash Attention was auto, set to "), false);
    take("-ngl", contains(line, " layers to GPU") ? text_after(line, ": offloaded ", "/") : std::nullopt);
    if (contains(line, " cells, ")) {
      take("-ctk", text_after(line, ", K (", ")"), false);
      take("-ctv", text_after(line, ", V (", ")"), false);
    }
    if (contains(value_named(line, " kv_unified "), "true")) load_.flags["-kvu"];
    if (contains(line, "using full-size SWA cache")) load_.flags["--swa-full"];
    take("--mmproj", text_after(line, "loaded multimodal model, '", "'"), false);
  }

  void read_buffer_size(std::string_view line) {
    constexpr double kLargestMib = 0x1p30;
    constexpr std::pair<std::string_view, Figure> kKinds[] = {{"model", Figure::weights},
                                                              {"KV", Figure::kv_cache},
                                                              {"RS", Figure::kv_cache},
                                                              {"compute", Figure::activations}};
    const size_t at = line.find(" buffer size = ");
    if (at == std::string_view::npos || contains(line, "alloc_compute_meta")) return;
    const std::vector<std::string_view> words = split_words(line.substr(0, at));
    const auto mib = parse_real(value_named(line, " buffer size"));
    if (words.size() < 2 || !mib || *mib < 0 || *mib > kLargestMib || load_.buffers.size() > kMostDevices) return;
    const std::string_view buffer = words[words.size() - 2];
    const bool is_host = buffer.starts_with("CPU") || buffer.starts_with("AMX") || buffer.ends_with("_Host");
    for (const auto &[kind, figure] : kKinds) {
      if (words.back() != kind) continue;
      std::optional<int64_t> &bytes = load_.buffers[is_host ? "" : std::string(split(buffer, '_').front())].of(figure);
      // It may reserve the compute buffer again.
      const int64_t before = figure == Figure::activations ? 0 : bytes.value_or(0);
      bytes = std::llround(std::min(kLargestMib, *mib + static_cast<double>(before) / kMiB) * kMiB);
    }
  }

  // Of the device that holds the most, or of the host when it is alone.
  Figures fullest() const {
    Figures best;
    const auto total = [](const Figures &figures) {
      return figures.of(Figure::weights).value_or(0) + figures.of(Figure::kv_cache).value_or(0) +
             figures.of(Figure::activations).value_or(0);
    };
    for (const auto &[device, figures] : load_.buffers) {
      if ((!device.empty() || load_.buffers.size() == 1) && total(figures) >= total(best)) best = figures;
    }
    return best;
  }

  std::vector<std::string> command() {
    auto &flags = load_.flags;
    if (load_.buffers.size() == 1 && load_.buffers.contains("") && load_.devices.empty()) {
      flags["-dev"] = "none";
      flags.erase("-ngl");
    }
    if (!load_.devices.empty()) flags["-dev"] = join(load_.devices, ",");
    // Its own fitting would have left some on the host.
    if (load_.outcome == "oom_loading") flags.try_emplace("-ngl", "all");
    std::vector<std::string> words = {"llama-server", "-m", load_.model};
    for (const auto &[flag, value] : flags) {
      words.push_back(flag);
      if (!value.empty()) words.push_back(value);
    }
    return words;
  }

  void finish() {
    if (load_.line == 0) return;
    try {
      CheckedJob job = read_job(command(), source_.given);
      const auto leave_unread = [&](const char *what) {
        job.command.unread.push_back({what, Bearing::memory});
        job.unread.emplace_back(what);
      };
      if (!load_.flags.contains("-c"))
        leave_unread(load_.has_metadata ? "the flags of the cache" : "the flags that only a log at -lv 4 shows");
      if (load_.has_draft) leave_unread("-md");
      job.file = source_.name;
      job.line = load_.line;
      job.version = version_;
      job.catalog = source_.catalog;
      job.hardware.card = card_called(*source_.catalog, load_.card.empty() ? card_ : load_.card, "nvml");
      const std::vector<int64_t> &devices = job.command.llama->devices;
      if (!devices.empty() && std::ranges::max(devices) < int64_t{kMostDevices})
        job.hardware.devices = std::ranges::max(devices) + 1;
      job.observed = {.version = version_, .outcome = load_.outcome, .logged = fullest(), .has_draft = load_.has_draft};
      if (load_.flags.contains("-c")) job.observed->logged.of(Figure::kv_tokens) = parse_integer(load_.flags["-c"]);
      if (devices == std::vector<int64_t>{0}) job.observed->logged.of(Figure::total) = card_bytes_;
      if (jobs_.size() == kMostModels) jobs_.erase(jobs_.begin());
      jobs_.insert_or_assign(load_.model, std::move(job));
    } catch (const Error &error) {
      throw Error(error.status(), error.reason(), error.detail(), {source_.name, load_.line});
    }
    load_ = {};
  }

  const Source &source_;
  int64_t number_ = 0;
  std::string version_, card_;
  std::optional<int64_t> card_bytes_;
  LlamaLoad load_;
  std::map<std::string, CheckedJob> jobs_;
};

}  // namespace

Jobs jobs_in_llama_log(const Source &source) {
  const bool is_log = source.may_be_log && (contains(source.text, kMetadata) || contains(source.text, kLoading));
  if (!is_log) return {};
  std::map<std::string, LlamaLogReader, std::less<>> readers;
  std::string plain;
  for (int64_t number = 0; std::string_view line : split_lines(source.text)) {
    line = plain_line(line, plain);
    const std::string_view name = container_of(line);
    const bool has_room = readers.size() < kMostContainers || readers.contains(name);
    readers.try_emplace(std::string(has_room ? name : ""), source).first->second.read(line, ++number);
  }
  Jobs jobs;
  for (auto &[name, reader] : readers) reader.add_jobs_to(jobs);
  std::ranges::sort(jobs, {}, &CheckedJob::line);
  return jobs;
}

}  // namespace accelplan
