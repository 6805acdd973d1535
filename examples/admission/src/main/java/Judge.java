import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import org.accelplan.*;

/** Checks a pod's own command on each kind of node that it may go to. */
record Judge(KubernetesClient client, Nodes nodes) {
  private static final String PREFIX = "accelplan/";
  // The options that a pod may set. Those that describe hardware would let it claim any fit.
  private static final Set<String> POD_OPTIONS =
      Set.of("engine", "context", "concurrency", "tp", "pp", "dp", "dtype", "kv-dtype", "quant", "utilization", "reserve");
  // A pod with one of these labels is one of several that start an engine together.
  private static final List<String> GROUP_LABELS = List.of("leaderworkerset.sigs.k8s.io/name", "ray.io/cluster");
  // What the engine would refuse, or an annotation's bad value.
  private static final Set<String> PODS_FAULTS = Set.of("bad_argument", "contradiction", "bad_option");

  /** Whatever goes wrong on our side, the pod is let through. */
  Verdict judge(String namespace, JsonNode pod) {
    try {
      return judgeOrThrow(namespace, pod);
    } catch (AccelplanException failure) {
      if (failure.reason().equals("no_job")) return Verdict.PASS;
      return PODS_FAULTS.contains(failure.reason()) ? Verdict.refuse(failure.getMessage()) : Verdict.unjudged(failure.getMessage());
    } catch (RuntimeException failure) {
      return Verdict.unjudged(failure.getMessage());
    }
  }

  private Verdict judgeOrThrow(String namespace, JsonNode pod) {
    PodSpec spec = client.getKubernetesSerialization().convertValue(pod.path("spec"), PodSpec.class);
    long devices = new Devices(client, namespace, spec).count();
    if (devices == 0 || GROUP_LABELS.stream().anyMatch(pod.at("/metadata/labels")::has)) return Verdict.PASS;
    JsonNode annotations = pod.at("/metadata/annotations");
    Options options = new Options().devices(Long.toString(devices));
    for (var annotation : annotations.properties()) {
      if (!annotation.getKey().startsWith(PREFIX)) continue;
      String name = annotation.getKey().substring(PREFIX.length());
      if (name.equals("model") || name.equals("claim")) continue;
      if (!POD_OPTIONS.contains(name)) return Verdict.refuse("a pod may not set " + annotation.getKey());
      options = options.flag(name, annotation.getValue().asText());
    }

    try (Check read = Check.fromBuffer(null, pod.toString().getBytes(UTF_8), "pod.json", new Options())) {
      List<Topology> kinds = nodes.kindsFor(spec).orElseThrow(() -> new IllegalStateException("a node has not been read"));
      try {
        List<Topology> largeEnough = kinds.stream().filter(kind -> kind.deviceCount() >= devices).toList();
        // An autoscaler may yet add one.
        if (largeEnough.isEmpty()) return Verdict.unjudged("no node that it may go to has " + devices + " devices");
        return onAny(largeEnough, read, annotations.path(PREFIX + "model").textValue(), options);
      } finally {
        kinds.forEach(Topology::close);
      }
    }
  }

  private static Verdict onAny(List<Topology> kinds, Check read, String model, Options options) {
    boolean isTight = false;
    for (Topology kind : kinds) {
      try (Check check = checkOn(kind, read, model, options)) {
        Outcome outcome = outcomeOf(check);
        if (outcome == Outcome.FITS) return Verdict.PASS;
        isTight |= outcome == Outcome.TIGHT;
      }
    }
    if (isTight) return new Verdict(true, "this is too close to call, and may run out of memory");
    // Mending a command costs far more than judging it, so it is done once, for the largest cards.
    Topology largest = kinds.stream().max(Comparator.comparing(kind -> kind.deviceUsableBytes(0).orElse(0))).orElseThrow();
    try (Check check = checkOn(largest, read, model, options)) {
      return Verdict.refuse("it fits no node. On " + largest.deviceAccelerator(0).orElse("the largest cards") + ": " + explain(check));
    }
  }

  private static Check checkOn(Topology node, Check read, String givenModel, Options options) {
    try (CheckBuilder builder = CheckBuilder.create()) {
      builder.addCheck(read);
      for (long job = 0; job < read.jobCount(); job++) {
        try (Model model = modelNamed(givenModel != null ? givenModel : read.model(job).orElse(""))) {
          builder.planJob(job, model, node, options);
        }
      }
      return builder.build();
    }
  }

  // By name only: unlike Planner.plan, this never opens a file. Null when it is not known.
  private static Model modelNamed(String name) {
    try {
      return Model.fromName(name);
    } catch (AccelplanException unknown) {
      return null;
    }
  }

  private enum Outcome { FITS, TIGHT, FAILS }

  private static Outcome outcomeOf(Check check) {
    Outcome outcome = Outcome.FITS;
    for (long job = 0; job < check.jobCount(); job++) {
      try (Plan plan = check.plan(job)) {
        if (!plan.fits() && !plan.tight()) return Outcome.FAILS;
        if (plan.tight()) outcome = Outcome.TIGHT;
      } catch (AccelplanException unplanned) {
        return Outcome.FAILS; // it has more ranks than devices, whatever its model
      }
    }
    return outcome;
  }

  private static String explain(Check check) {
    List<String> sentences = new ArrayList<>();
    for (CheckedJob job : check.describe().jobs()) {
      job.findings().stream().filter(each -> each.severity().equals("error")).map(Finding::message).forEach(sentences::add);
      job.fixed().ifPresent(command -> {
        Remedy remedy = job.plan().orElseThrow().remedies().get((int) job.fixedBy().orElseThrow());
        String resources = remedy.hardware().isEmpty() ? "" : ", and have the pod ask for them";
        sentences.add(remedy.message() + resources + ": " + command);
      });
    }
    return String.join(". ", sentences);
  }
}
