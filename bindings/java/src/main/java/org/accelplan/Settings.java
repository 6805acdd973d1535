package org.accelplan;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Options in the order that they were set: each as text, or a draft as its model. The list is never changed. */
record Settings(List<Map.Entry<String, ?>> entries) {
  static final Settings NONE = new Settings(List.of());

  Settings with(String name, String text) {
    return followedBy(List.of(Map.entry(name, text)));
  }

  Settings with(Model draft) {
    return followedBy(List.of(Map.entry("draft", draft)));
  }

  Settings with(Map<String, String> flags) {
    List<Map.Entry<String, ?>> later = new ArrayList<>();
    flags.forEach((name, text) -> later.add(Map.entry(name, text)));
    return followedBy(later);
  }

  Settings followedBy(List<Map.Entry<String, ?>> later) {
    if (entries.isEmpty()) {
      return new Settings(later);
    }
    List<Map.Entry<String, ?>> all = new ArrayList<>(entries);
    all.addAll(later);
    return new Settings(all);
  }

  /** The native form, which lasts for one call. */
  Lease lease() {
    long[] made = new long[1];
    AccelplanException.check(Raw.accelplan_options_create(made));
    Lease lease = new Lease(made[0], Raw::accelplan_options_free);
    try {
      for (Map.Entry<String, ?> each : entries) {
        AccelplanException.check(set(lease.pointer, each.getKey(), each.getValue()));
      }
      return lease;
    } catch (RuntimeException failure) {
      lease.close();
      throw failure;
    }
  }

  private static long set(long options, String name, Object value) {
    if (value instanceof Model draft) {
      try (Lease model = Handle.lease(draft)) {
        return Raw.accelplan_options_set_draft(options, Raw.accelplan_model_name(model.pointer), model.pointer);
      }
    }
    return Raw.accelplan_options_set(options, Values.bytes(name), Values.bytes((String) value));
  }
}
