package org.accelplan;

import java.io.File;
import java.util.List;

/** Calls that take models and hardware as people write them. */
public final class Planner {
  private static final String LOCAL = "local";

  private Planner() {}

  /** Plans a model with the default options. */
  public static Plan plan(String model, String on) {
    return plan(model, on, Options.builder().build());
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
      return Plan.create(loaded, topology, on.equals(LOCAL) ? options.after(ownVisibility()) : options);
    }
  }

  /** The instances on which a model fits, cheapest first. */
  public static Recommendation recommend(String model, Options options) {
    try (Model loaded = Model.fromSpec(model)) {
      return Recommendation.create(loaded, null, options);
    }
  }

  /** Hardware by name, from a file, or "local", which is the default. Several views of it are merged. */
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

  private static Options ownVisibility() {
    OptionsBuilder builder = Options.builder();
    for (long index = 0; Accelplan.visibilityVariable(index).isPresent(); index++) {
      String name = Accelplan.visibilityVariable(index).orElseThrow();
      if (System.getenv(name) != null) {
        builder.env(name + "=" + System.getenv(name));
      }
    }
    return builder.build();
  }
}
