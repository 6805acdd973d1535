#include "check.hpp"

#include <unistd.h>

#include <map>

#include "hub/hub.hpp"

namespace cli {
namespace {

bool is_skipped(const Arguments &arguments, const Failure &failure) {
  const bool is_unknown =
      failure.reason.starts_with("unknown_") || failure.reason == "no_job" || failure.reason == "template";
  if (!is_unknown || !arguments.is_on("skip-unknown")) return false;
  print_notice("skipped", failure.what());
  return true;
}

Owned<accelplan_check> read_file(const std::string &path, const accelplan_catalog *catalog,
                                 const accelplan_options *options) {
  if (path != "-") return create(accelplan_check_free, accelplan_check_from_path, catalog, path.c_str(), options);
  const std::string bytes = read_standard_input();
  return create(accelplan_check_free, accelplan_check_from_buffer, catalog, bytes.data(), std::ssize(bytes),
                "standard input", options);
}

class JobPlanner {
 public:
  JobPlanner(const Arguments &arguments, accelplan_check_builder *builder, const accelplan_options *options)
      : arguments_(arguments),
        builder_(builder),
        options_(options),
        is_command_(!arguments.all(kTrailingWords).empty()) {
    if (const auto given = arguments.text("model")) given_model_ = load_model(arguments, *given);
    if (!arguments.all("on").empty()) topology_ = described_topology(arguments);
  }

  void plan(const accelplan_check *check, int64_t index) {
    const char *model_name = nullptr, *projector = nullptr;
    call(accelplan_check_model, check, index, &model_name);
    call(accelplan_check_projector, check, index, &projector);
    // The plan says so when it lacks one.
    const bool has_projector = projector != nullptr && ::access(projector, R_OK) == 0;
    const NamedModel &named =
        model_called(given_model_ || model_name == nullptr ? "" : model_name, has_projector ? projector : "");
    const accelplan_model *model = given_model_ ? given_model_.get() : named.model.get();
    try {
      call(accelplan_check_builder_plan_job, builder_, index, model, topology_.get(), options_);
    } catch (const Failure &failure) {
      if (failure.reason == "unknown_model") fail_without_model(failure, named.failure);
      if (failure.reason != "local_hardware") throw;
      // With no model it got so far only for a GGUF repository that the library knows.
      call(accelplan_check_builder_plan_job, builder_, index, model,
           this_machine(failure, model == nullptr || accelplan_model_is_gguf(model) != 0), options_);
    }
  }

 private:
  struct NamedModel {
    Owned<accelplan_model> model{nullptr, accelplan_model_free};
    std::optional<Failure> failure;
  };

  // Only the user's own words lead to the network, never a file's.
  const NamedModel &model_called(const std::string &name, const std::string &projector) {
    const auto [place, is_new] = models_.try_emplace({name, projector});
    if (!is_new || name.empty()) return place->second;
    try {
      const bool is_address = !is_command_ && is_hub_address(name);
      const std::string local = is_address ? name.substr(name.find("//") + 2) : name;
      if (is_command_ || !is_hub_address(local)) place->second.model = load_model(arguments_, local, projector);
    } catch (const Failure &failure) {
      place->second.failure = failure;
    }
    return place->second;
  }

  [[noreturn]] void fail_without_model(const Failure &lack, const std::optional<Failure> &cause) const {
    if (!is_command_) {
      throw Failure(lack.status, lack.reason, cause ? format("{}: {}", lack.what(), cause->what()) : lack.what(),
                    lack.file, lack.line);
    }
    if (!cause) fail_usage("the command names no model that can be loaded; pass --model, before the --");
    throw Failure(cause->status, cause->reason,
                  format("{}{} To say what the command's model is, pass --model, before the --", cause->what(),
                         std::string_view(cause->what()).ends_with('?') ? "" : "."),
                  cause->file, cause->line);
  }

  const accelplan_topology *this_machine(const Failure &lack, bool may_use_cpu) {
    try {
      if (!local_) local_ = described_topology(arguments_, may_use_cpu && is_command_);
    } catch (const Failure &failure) {
      if (is_command_ || failure.reason != "no_driver") throw;
      throw Failure(lack.status, "unknown_hardware", lack.what(), lack.file, lack.line);
    }
    return local_.get();
  }

  const Arguments &arguments_;
  accelplan_check_builder *builder_;
  const accelplan_options *options_;
  bool is_command_;
  Owned<accelplan_model> given_model_{nullptr, accelplan_model_free};
  Owned<accelplan_topology> topology_{nullptr, accelplan_topology_free}, local_{nullptr, accelplan_topology_free};
  std::map<std::pair<std::string, std::string>, NamedModel> models_;
};

}  // namespace

CheckedJobs check_jobs(const Arguments &arguments, std::span<const std::string> paths) {
  const auto words = c_strings(arguments.all(kTrailingWords));
  if (paths.empty() == words.empty()) {
    fail_usage("give either files, folders or - for standard input, or one command after --");
  }
  if (paths.size() > 1 && paths.front().find_first_of("./-") == std::string::npos &&
      ::access(paths.front().c_str(), F_OK) != 0) {
    fail_usage(format("there is no file named {}. If this is a command, put -- before it", printable(paths.front())));
  }
  const auto options = load_options(arguments);
  // A trainer's command names files in the folder where it is typed.
  if (!words.empty()) call(accelplan_options_set, options.get(), "set-env", "PWD=.");
  if (words.empty() && !arguments.text("keep-device-count") && names_no_count(arguments))
    call(accelplan_options_set, options.get(), "keep-device-count", "true");
  const auto builder = create(accelplan_check_builder_free, accelplan_check_builder_create);
  const auto add = [&](const Owned<accelplan_check> &check) {
    call(accelplan_check_builder_add_check, builder.get(), check.get());
  };
  if (!words.empty())
    add(create(accelplan_check_free, accelplan_check_from_command, words.data(), std::ssize(words), options.get()));
  const auto catalog =
      words.empty() ? load_catalog(arguments) : Owned<accelplan_catalog>(nullptr, accelplan_catalog_free);
  std::vector<Failure> failures;
  for (const std::string &path : paths) {
    show_progress("Reading " + printable(path));
    try {
      add(read_file(path, catalog.get(), options.get()));
    } catch (const Failure &failure) {
      if (!is_skipped(arguments, failure)) failures.push_back(failure);
    }
  }

  CheckedJobs jobs{create(accelplan_check_free, accelplan_check_builder_build, builder.get()), std::move(failures)};
  const int64_t count = accelplan_check_job_count(jobs.check.get());
  if (arguments.is_on("list") || (count == 0 && !jobs.failures.empty())) return jobs;
  JobPlanner planner(arguments, builder.get(), options.get());
  for (int64_t index = 0; index < count; ++index) {
    show_progress(format("Planning job {} of {}", index + 1, count));
    try {
      planner.plan(jobs.check.get(), index);
    } catch (const Failure &failure) {
      if (!is_skipped(arguments, failure)) jobs.failures.push_back(failure);
    }
  }
  jobs.check = create(accelplan_check_free, accelplan_check_builder_build, builder.get());
  return jobs;
}

int run_check(const Arguments &arguments) {
  const auto [check, failures] = check_jobs(arguments, arguments.all("FILE"));
  if (!failures.empty() && arguments.is_on("json")) throw Failure(failures.front());
  // People still see the jobs that could be judged.
  show_progress("Looking for remedies");
  const std::string json = string_from(accelplan_check_to_json, check.get());
  const bool is_no = accelplan_check_fits(check.get()) == 0 && static_cast<bool>(Json::parse(json)["fits"]);
  const int status = answer(arguments, json, arguments.is_on("list") ? print_job_list : print_check, !is_no);
  for (const Failure &failure : failures) print_notice("accelplan", failure.what());
  return failures.empty() ? status : kError;
}

}  // namespace cli
