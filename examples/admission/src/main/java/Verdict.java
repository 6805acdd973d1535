/** The message of a verdict that allows is a warning, or empty. */
record Verdict(boolean allowed, String message) {
  static final Verdict PASS = new Verdict(true, "");

  static Verdict refuse(String why) {
    return new Verdict(false, why);
  }

  static Verdict unjudged(String why) {
    return new Verdict(true, "not judged: " + why);
  }
}
