package org.accelplan;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Options as text, in the order that they were set. The list is never changed. */
record Settings(List<Map.Entry<String, String>> entries) {
  static final Settings NONE = new Settings(List.of());

  Settings with(String name, String text) {
    return followedBy(List.of(Map.entry(name, text)));
  }

  Settings with(Map<String, String> flags) {
    return followedBy(flags.entrySet().stream().map(each -> Map.entry(each.getKey(), each.getValue())).toList());
  }

  Settings followedBy(List<Map.Entry<String, String>> later) {
    if (entries.isEmpty()) {
      return new Settings(later);
    }
    List<Map.Entry<String, String>> all = new ArrayList<>(entries);
    all.addAll(later);
    return new Settings(all);
  }

  /** The native form, which lasts for one call. */
  Lease lease() {
    long[] made = new long[1];
    AccelplanException.check(Raw.accelplan_options_create(made));
    Lease lease = new Lease(made[0], Raw::accelplan_options_free);
    try {
      for (Map.Entry<String, String> each : entries) {
        AccelplanException.check(
            Raw.accelplan_options_set(lease.pointer, Values.bytes(each.getKey()), Values.bytes(each.getValue())));
      }
      return lease;
    } catch (RuntimeException failure) {
      lease.close();
      throw failure;
    }
  }
}
