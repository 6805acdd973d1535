package org.accelplan;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Options for planning, which are the command line's flags. Immutable, and checked when a plan is made. */
public final class Options {
  private final List<Map.Entry<String, String>> settings;

  Options(List<Map.Entry<String, String>> settings) {
    this.settings = List.copyOf(settings);
  }

  /** Starts with every option at its default. */
  public static OptionsBuilder builder() {
    return new OptionsBuilder(List.of());
  }

  /** Starts from these options. */
  public OptionsBuilder toBuilder() {
    return new OptionsBuilder(settings);
  }

  /** These options, set after some others. */
  Options after(Options earlier) {
    return new Options(Stream.concat(earlier.settings.stream(), settings.stream()).toList());
  }

  /** The native form, which lasts for one call. */
  static Lease lease(Options options) {
    if (options == null) {
      return Lease.NONE;
    }
    long[] made = new long[1];
    AccelplanException.check(Raw.accelplan_options_create(made));
    Lease lease = new Lease(made[0], Raw::accelplan_options_free);
    try {
      for (Map.Entry<String, String> each : options.settings) {
        AccelplanException.check(
            Raw.accelplan_options_set(lease.pointer, Values.bytes(each.getKey()), Values.bytes(each.getValue())));
      }
      return lease;
    } catch (RuntimeException failure) {
      lease.close();
      throw failure;
    }
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Options options && settings.equals(options.settings);
  }

  @Override
  public int hashCode() {
    return settings.hashCode();
  }

  @Override
  public String toString() {
    return "Options" + settings;
  }
}
