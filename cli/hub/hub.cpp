#include "hub.hpp"

#include <algorithm>
#include <functional>
#include <mutex>
#include <set>
#include <thread>

#include "hub_gguf.hpp"
#include "hub_progress.hpp"
#include "hub_repository.hpp"
#include "json.hpp"
#include "terminal.hpp"

namespace cli {
namespace {

constexpr size_t kHubWorkers = 8;
constexpr int64_t kFirstRangeBytes = 128 << 10;  // which holds most headers
constexpr uint64_t kLongestHubHeader = 100'000'000;
constexpr std::string_view kHubIndex = "model.safetensors.index.json", kHubSingleFile = "model.safetensors";

// The repository and the revision, which may be empty.
std::pair<std::string, std::string> parse_hub_address(std::string_view address) {
  std::string text(address.substr(address.find("//") + 2));
  text.erase(text.find_last_not_of("/ \t\r\n") + 1);
  const size_t at = text.find('@');
  std::string id = text.substr(0, at), revision = at == std::string::npos ? "" : text.substr(at + 1);
  if (id.starts_with("models/") && std::ranges::count(id, '/') == 2) id.erase(0, id.find('/') + 1);
  const bool is_spelled_well =
      id.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./") == std::string::npos;
  if (!is_spelled_well || std::ranges::count(id, '/') > 1 || !stays_inside(id) ||
      (at != std::string::npos && !stays_inside(revision))) {
    fail_usage(format("\"{}\" is not a model on the Hub; write hf://org/name, and perhaps @revision or :Q4_K_M",
                      printable(address)));
  }
  return {id, revision};
}

std::vector<std::string> shards_listed(const std::string &index, const std::string &label) {
  std::set<std::string> names;
  for (std::string &name : Json::member_texts(index, "weight_map")) names.insert(std::move(name));
  if (names.empty() || !std::ranges::all_of(names, stays_inside)) {
    throw Failure(ACCELPLAN_STATUS_PARSE, "syntax",
                  label + ": expected JSON with a \"weight_map\" from tensors to files", label);
  }
  return {names.begin(), names.end()};
}

// The length and the header. A length that makes no sense is left for the library to explain.
std::optional<std::string> fetch_header(const HubRepository &repository, HttpSession &session, std::string_view name) {
  auto file = repository.start(session, name, kFirstRangeBytes);
  if (file && std::ssize(file->bytes) == kFirstRangeBytes) {
    uint64_t length = 0;
    for (size_t i = sizeof(length); i-- > 0;) length = length << 8U | static_cast<uint8_t>(file->bytes[i]);
    if (length <= kLongestHubHeader && length + sizeof(length) > file->bytes.size()) {
      file = repository.start(session, name, static_cast<int64_t>(length + sizeof(length)));
    }
  }
  return file ? std::optional(std::move(file->bytes)) : std::nullopt;
}

void add_hub_file(decltype(accelplan_model_builder_add_config) add, accelplan_model_builder *builder,
                  const std::string &bytes, const std::string &label) {
  call(add, builder, bytes.data(), static_cast<int64_t>(bytes.size()), label.c_str());
}

void add_hub_shards(accelplan_model_builder *builder, const HubRepository &repository,
                    const std::vector<std::string> &names) {
  std::mutex mutex;
  size_t next = 0, done = 0;
  std::exception_ptr failure;
  const auto work = [&] {
    std::unique_lock lock(mutex);
    try {
      HttpSession session;
      while (next < names.size() && !failure) {
        const std::string &name = names[next++];
        show_hub_progress(repository, format("header {} of {}", done + 1, names.size()));
        lock.unlock();
        const auto header = fetch_header(repository, session, name);
        lock.lock();
        if (!header) {
          throw Failure(ACCELPLAN_STATUS_NOT_FOUND, "missing_shard",
                        format("{}: the index lists this shard, and the repository lacks it", repository.label(name)),
                        repository.label(name));
        }
        add_hub_file(accelplan_model_builder_add_safetensors, builder, *header, repository.label(name));
        show_hub_progress(repository, format("header {} of {}", ++done, names.size()));
      }
    } catch (...) {
      if (!lock) lock.lock();
      if (!failure) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> workers(std::min(kHubWorkers, names.size()));
    for (std::jthread &worker : workers) worker = std::jthread(work);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

void add_hub_model(accelplan_model_builder *builder, std::string_view address) {
  const size_t colon = std::min(address.find(':', address.find("//")), address.size());
  std::string tag(address.substr(std::min(colon + 1, address.size())));
  tag.erase(tag.find_last_not_of(" \t\r\n") + 1);
  const auto [id, revision] = parse_hub_address(address.substr(0, colon));
  const char *offline = hub_variable("HF_HUB_OFFLINE").empty() ? "TRANSFORMERS_OFFLINE" : "HF_HUB_OFFLINE";
  if (hub_switch_is_on(offline)) {
    throw Failure(ACCELPLAN_STATUS_UNAVAILABLE, "offline",
                  format("{} is set; name {} without hf:// to read it from the local cache", offline, id));
  }
  HubRepository repository(id, revision);
  HttpSession session;
  const auto add_source = [&, &id = id, &revision = revision] {
    call(accelplan_model_builder_add_source, builder, (tag.empty() ? id : format("{}:{}", id, tag)).c_str(),
         revision.c_str());
  };
  if (!tag.empty()) {
    add_hub_gguf(builder, repository, session, hub_files(repository, session), tag);
    return add_source();
  }
  std::vector<std::function<void()>> configs;  // which a GGUF repository may have too
  const auto add_whole = [&](auto add, std::string_view name) {
    show_hub_progress(repository, name);
    const auto file = repository.whole(session, name);
    if (!file) return false;
    repository.pin(file->commit);
    configs.emplace_back(
        [&, add, name, bytes = file->bytes] { add_hub_file(add, builder, bytes, repository.label(name)); });
    return true;
  };
  const bool has_config = add_whole(accelplan_model_builder_add_config, "config.json");
  if (has_config) add_whole(accelplan_model_builder_add_quant_config, "hf_quant_config.json");

  show_hub_progress(repository, "the headers");
  if (const auto header = fetch_header(repository, session, kHubSingleFile)) {
    add_hub_file(accelplan_model_builder_add_safetensors, builder, *header, repository.label(kHubSingleFile));
  } else if (const auto index = repository.whole(session, kHubIndex)) {
    add_hub_shards(builder, repository, shards_listed(index->bytes, repository.label(kHubIndex)));
  } else if (const auto files = hub_files_if_gguf(repository, session); !files.empty()) {
    add_hub_gguf(builder, repository, session, files, tag);
    configs.clear();
  } else if (!has_config) {
    throw Failure(ACCELPLAN_STATUS_NOT_FOUND, "no_such_file",
                  format("{}: config.json, {} and {} were not found; check the model's name", repository.label(),
                         kHubSingleFile, kHubIndex),
                  repository.label());
  }
  for (const auto &add_config : configs) add_config();
  add_source();
}

}  // namespace cli
