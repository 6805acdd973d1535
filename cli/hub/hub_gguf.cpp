#include "hub_gguf.hpp"

#include <algorithm>

#include "hub_progress.hpp"
#include "json.hpp"

namespace cli {
namespace {

// A header does not say how long it is. A later shard's or a projector's is short, and a tokenizer takes megabytes.
constexpr int64_t kShortGgufHeader = 128 << 10, kLongGgufHeader = 4 << 20;

void add_gguf_header(accelplan_model_builder *builder, const HubRepository &repository, HttpSession &session,
                     const std::string &name, int64_t first_bytes) {
  const std::string label = repository.label(name);
  std::string start;
  if (!repository.extend(session, name, start, first_bytes)) {
    throw Failure(ACCELPLAN_STATUS_NOT_FOUND, "missing_shard",
                  label + ": the repository lists this file, and it is missing or empty", label);
  }
  for (;;) {
    try {
      return call(accelplan_model_builder_add_gguf, builder, start.data(), std::ssize(start), label.c_str());
    } catch (const Failure &failure) {
      if (failure.reason != "truncated" || !repository.extend(session, name, start, 2 * std::ssize(start))) throw;
    }
  }
}

}  // namespace

std::vector<std::string> hub_files(HubRepository &repository, HttpSession &session) {
  show_hub_progress(repository, "the list of files");
  const auto listing = repository.listing(session);
  std::vector<std::string> files =
      listing ? Json::texts_under(listing->bytes, "rfilename") : std::vector<std::string>();
  if (files.empty()) {
    throw Failure(ACCELPLAN_STATUS_NOT_FOUND, "no_such_repository",
                  repository.label() + ": the server lists no files; check the model's name", repository.label());
  }
  for (const std::string &commit : Json::texts_under(listing->bytes, "sha")) repository.pin(commit);
  std::erase_if(files, [](const std::string &name) { return !stays_inside(name); });
  return files;
}

std::vector<std::string> hub_files_if_gguf(HubRepository &repository, HttpSession &session) try {
  std::vector<std::string> files = hub_files(repository, session);
  if (std::ranges::none_of(files, [](const std::string &name) { return name.ends_with(".gguf"); })) files.clear();
  return files;
} catch (const Failure &) {
  return {};  // a mirror may serve files and no lists
}

void add_hub_gguf(accelplan_model_builder *builder, const HubRepository &repository, HttpSession &session,
                  const std::vector<std::string> &files, const std::string &tag) {
  std::vector<int64_t> chosen;
  try {
    chosen = array_from(accelplan_choose_gguf_files, c_strings(files).data(), std::ssize(files), tag.c_str());
  } catch (const Failure &failure) {
    throw Failure(failure.status, failure.reason, format("{}: {}", repository.label(), failure.what()),
                  repository.label());
  }
  for (size_t i = 0; i < chosen.size(); ++i) {
    show_hub_progress(repository, format("header {} of {}", i + 1, chosen.size()));
    add_gguf_header(builder, repository, session, files[static_cast<size_t>(chosen[i])],
                    i == 0 ? kLongGgufHeader : kShortGgufHeader);
  }
}

}  // namespace cli
