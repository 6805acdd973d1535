package org.accelplan;

import com.fasterxml.jackson.annotation.JsonValue;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.Map;

/** A result that was decoded from the library's JSON. Immutable, and compared by value. */
public abstract class JsonResult {
  private final JsonObject json;

  JsonResult(JsonElement json) {
    this.json = json.getAsJsonObject();
  }

  final JsonElement member(String key) {
    return json.get(key);
  }

  /** Its JSON, on one line. */
  public final String toJson() {
    return json.toString();
  }

  /** A copy of its JSON as maps, lists, strings, longs, doubles and booleans. It is what Jackson writes. */
  @JsonValue
  public final Map<String, Object> toMap() {
    return Json.toMap(json);
  }

  @Override
  public final boolean equals(Object other) {
    // Not as JSON, because Gson compares numbers as doubles.
    return other instanceof JsonResult that && getClass() == that.getClass() && toMap().equals(that.toMap());
  }

  @Override
  public final int hashCode() {
    return toMap().hashCode();
  }

  @Override
  public final String toString() {
    return getClass().getSimpleName() + toJson();
  }
}
