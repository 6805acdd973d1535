#include "launch/pod.hpp"
#include "launch/targets.hpp"

namespace accelplan {
namespace {

class ManifestWriter {
 public:
  ManifestWriter(const Job &job, const LaunchRequest &request)
      : job_(job), request_(request), settings_(pod_settings(job, request)) {}

  std::string write() {
    if (job_.inputs.engine == nullptr) {
      if (!job_.inputs.file_name.empty()) write_config_map();
      if (job_.spans_machines()) write_headless_service();
      write_indexed_job();
    } else if (job_.spans_machines()) {
      write_leader_worker_set();
      // The controller makes a headless Service with the set's own name.
      write_service(settings_.name + "-leader");
    } else {
      write_deployment();
      write_service(settings_.name);
    }
    return "# Written by accelplan. Apply it with kubectl apply -f.\n" + yaml_.take();
  }

 private:
  void start_object(std::string_view api, std::string_view kind, std::string_view name) {
    if (has_objects_) yaml_.start_document();
    has_objects_ = true;
    yaml_.field("apiVersion", api);
    yaml_.field("kind", kind);
    yaml_.nested("metadata", [&] {
      yaml_.field("name", name);
      yaml_.nested("labels", [&] { yaml_.field("app.kubernetes.io/name", settings_.name); });
    });
  }

  void write_template(std::string_view key, std::string_view component) {
    yaml_.nested(key, [&] { write_pod(yaml_, job_, request_, settings_, component); });
  }

  void write_deployment() {
    start_object("apps/v1", "Deployment", settings_.name);
    yaml_.nested("spec", [&] {
      yaml_.number("replicas", 1);
      // A rolling update would wait for a second set of devices.
      yaml_.nested("strategy", [&] { yaml_.field("type", "Recreate"); });
      yaml_.nested("selector", [&] { write_pod_labels(yaml_, "matchLabels", settings_, kServerPod); });
      write_template("template", kServerPod);
    });
  }

  void write_leader_worker_set() {
    start_object("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", settings_.name);
    yaml_.nested("spec", [&] {
      yaml_.number("replicas", 1);
      yaml_.nested("leaderWorkerTemplate", [&] {
        yaml_.number("size", job_.inputs.machine_count());
        yaml_.field("restartPolicy", "RecreateGroupOnPodRestart");
        write_template("leaderTemplate", kServerPod);
        write_template("workerTemplate", kWorkerPod);
      });
    });
  }

  void write_service(std::string_view name) {
    start_object("v1", "Service", name);
    yaml_.nested("spec", [&] {
      write_pod_labels(yaml_, "selector", settings_, kServerPod);
      yaml_.nested("ports", [&] {
        yaml_.item([&] {
          yaml_.field("name", "http");
          yaml_.number("port", settings_.port);
          yaml_.field("targetPort", "http");
        });
      });
    });
  }

  void write_config_map() {
    start_object("v1", "ConfigMap", settings_.name);
    yaml_.nested("data", [&] { yaml_.field(job_.inputs.file_name, job_.inputs.file_text); });
  }

  void write_headless_service() {
    start_object("v1", "Service", settings_.name);
    yaml_.nested("spec", [&] {
      yaml_.field("clusterIP", "None");
      yaml_.flag("publishNotReadyAddresses", true);
      yaml_.nested("selector", [&] { yaml_.field("job-name", settings_.name); });
    });
  }

  void write_indexed_job() {
    start_object("batch/v1", "Job", settings_.name);
    yaml_.nested("spec", [&] {
      yaml_.field("completionMode", "Indexed");
      yaml_.number("completions", job_.inputs.machine_count());
      yaml_.number("parallelism", job_.inputs.machine_count());
      // One pod that starts again cannot rejoin the others.
      yaml_.number("backoffLimit", 0);
      write_template("template", kWorkerPod);
    });
  }

  const Job &job_;
  const LaunchRequest &request_;
  PodSettings settings_;
  YamlWriter yaml_;
  bool has_objects_ = false;
};

}  // namespace

std::string kubernetes_manifests(const Job &job, const LaunchRequest &request) {
  return ManifestWriter(job, request).write();
}

}  // namespace accelplan
