package org.accelplan;

import com.google.gson.JsonElement;
import com.google.gson.JsonParser;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import java.util.function.Function;

/** What the generated results decode their members with. */
final class Json {
  private Json() {}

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
