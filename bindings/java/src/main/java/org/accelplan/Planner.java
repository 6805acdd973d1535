package org.accelplan;

import java.io.File;
import java.util.List;

/**
 * Calls that take models and hardware as people write them.
 *
 * <p>These may open files. For a name that comes from someone else, use {@link Model#fromName} and
 * {@link Topology#fromName}.
 */
public final class Planner {
  private static final String LOCAL = "local";

  private Planner() {}

  /** Plans a model with the default options. */
  public static Plan plan(String model, String on) {
    return plan(model, on, new Options());
  }

  /**
   * Plans a model on some hardware.
   *
   * @param model as for {@link Model#fromSpec(String)}
   * @param on as for {@link #topology}; for "local", this process's visibility variables apply
   */
  public static Plan plan(String model, String on, Options options) {
    try (Model loaded = Model.fromSpec(model);
        Topology topology = topology(on)) {
      return Plan.create(loaded, topology, seenFrom(on, options));
    }
  }

  /**
   * Whether a command fits some hardware, with the model that it names.
   *
   * @param command its words, such as "vllm", "serve" and "Qwen/Qwen3-8B"
   * @param on as for {@link #plan(String, String, Options)}
   */
  public static Check check(List<String> command, String on, Options options) {
    try (Check read = Check.fromCommand(command, options);
        Model model = Model.fromSpec(read.model(0).orElseThrow(Planner::noModel));
        Topology topology = topology(on)) {
      return Check.create(command, model, topology, seenFrom(on, options));
    }
  }

  private static AccelplanException noModel() {
    return AccelplanException.of(Status.NOT_FOUND, "unknown_model", "the command names no model");
  }

  /** The instances on which a model fits, cheapest first. */
  public static Recommendation recommend(String model, Options options) {
    try (Model loaded = Model.fromSpec(model)) {
      return Recommendation.create(loaded, null, options);
    }
  }

  /** The well-known models that some hardware runs, the largest first. */
  public static Suggestion suggest(String on, Options options) {
    try (Topology topology = topology(on)) {
      return Suggestion.create(topology, seenFrom(on, options));
    }
  }

  /** Hardware by name, from a file, "cpu", or "local", which is the default. Several views of it are merged. */
  public static Topology topology(String... views) {
    try (TopologyBuilder builder = TopologyBuilder.create()) {
      for (String view : views.length == 0 ? List.of(LOCAL) : List.of(views)) {
        addView(builder, view);
      }
      return builder.build();
    }
  }

  private static void addView(TopologyBuilder builder, String view) {
    if (view.equals(LOCAL)) {
      builder.addLocal();
      return;
    }
    if (view.equals("cpu")) {
      builder.addLocalHost();
      return;
    }
    try {
      builder.addName(view);
    } catch (AccelplanException failure) {
      File file = new File(view);
      if (!file.exists()) {
        throw failure;
      }
      builder.addPath(file.toPath());
    }
  }

  /** For this machine, the options with this process's visibility variables. */
  private static Options seenFrom(String on, Options options) {
    if (!on.equals(LOCAL)) {
      return options;
    }
    Options own = new Options();
    for (long index = 0; Accelplan.visibilityVariable(index).isPresent(); index++) {
      String name = Accelplan.visibilityVariable(index).orElseThrow();
      if (System.getenv(name) != null) {
        own = own.env(name + "=" + System.getenv(name));
      }
    }
    return new Options(own.settings.followedBy(options.settings.entries()));
  }
}
