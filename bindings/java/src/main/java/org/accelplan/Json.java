package org.accelplan;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonElement;
import com.google.gson.JsonParser;
import com.google.gson.ToNumberPolicy;
import com.google.gson.reflect.TypeToken;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.function.Function;

/** What the generated results are decoded with, and turned into plain values with. */
final class Json {
  private static final Gson GSON =
      new GsonBuilder().serializeNulls().setObjectToNumberStrategy(ToNumberPolicy.LONG_OR_DOUBLE).create();

  private Json() {}

  static Map<String, Object> toMap(JsonElement json) {
    return GSON.fromJson(json, new TypeToken<Map<String, Object>>() {});
  }

  static JsonElement fromMap(Map<String, Object> map) {
    return GSON.toJsonTree(map);
  }

  /** A record's components, by their names in C. */
  static Map<String, Object> toMap(List<String> names, Object... components) {
    Map<String, Object> map = new LinkedHashMap<>();
    for (int index = 0; index < components.length; index++) {
      map.put(names.get(index), plain(components[index]));
    }
    return map;
  }

  private static Object plain(Object value) {
    if (value instanceof Optional<?> maybe) return maybe.orElse(null);
    if (value instanceof OptionalInt maybe) return maybe.isPresent() ? maybe.getAsInt() : null;
    if (value instanceof OptionalLong maybe) return maybe.isPresent() ? maybe.getAsLong() : null;
    if (value instanceof OptionalDouble maybe) return maybe.isPresent() ? maybe.getAsDouble() : null;
    return value instanceof long[] items ? Arrays.stream(items).boxed().toList() : value;
  }

  static JsonElement parse(String text) {
    return JsonParser.parseString(text);
  }

  static <T> List<T> list(JsonElement json, Function<JsonElement, T> item) {
    return json.getAsJsonArray().asList().stream().map(item).toList();
  }

  static <T> Map<String, T> map(JsonElement json, Function<JsonElement, T> item) {
    Map<String, T> map = new LinkedHashMap<>();
    json.getAsJsonObject().asMap().forEach((key, value) -> map.put(key, item.apply(value)));
    return Collections.unmodifiableMap(map);
  }

  static <T> Optional<T> optional(JsonElement json, Function<JsonElement, T> present) {
    return isAbsent(json) ? Optional.empty() : Optional.of(present.apply(json));
  }

  static OptionalLong optionalLong(JsonElement json) {
    return isAbsent(json) ? OptionalLong.empty() : OptionalLong.of(json.getAsLong());
  }

  static OptionalDouble optionalDouble(JsonElement json) {
    return isAbsent(json) ? OptionalDouble.empty() : OptionalDouble.of(json.getAsDouble());
  }

  private static boolean isAbsent(JsonElement json) {
    return json == null || json.isJsonNull();
  }
}
