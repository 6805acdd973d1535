package org.accelplan;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;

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

  @Override
  public final boolean equals(Object other) {
    // As text, because Gson compares numbers as doubles.
    return other instanceof JsonResult that && getClass() == that.getClass() && toJson().equals(that.toJson());
  }

  @Override
  public final int hashCode() {
    return toJson().hashCode();
  }

  @Override
  public final String toString() {
    return getClass().getSimpleName() + toJson();
  }
}
