package org.accelplan;

import java.util.Optional;
import java.util.OptionalLong;

/** A call failed. "Does not fit" is a plan, and never an exception. */
public final class AccelplanException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final int status;
  private final String reason;
  private final String file;
  private final long line;

  private AccelplanException(Status status, String reason, String message, String file, long line) {
    super(message);
    this.status = status.number();
    this.reason = reason;
    this.file = file;
    this.line = line;
  }

  static AccelplanException of(Status status, String reason, String message) {
    return new AccelplanException(status, reason, message, null, -1);
  }

  /** Throws, and frees, the error that a native call returned. */
  static void check(long error) {
    if (error == 0) {
      return;
    }
    try {
      throw new AccelplanException(
          Status.of(Raw.accelplan_error_status(error)),
          Values.text(Raw.accelplan_error_reason(error)),
          Values.text(Raw.accelplan_error_message(error)),
          Values.text(Raw.accelplan_error_file(error)),
          Raw.accelplan_error_line(error));
    } finally {
      Raw.accelplan_error_free(error);
    }
  }

  /** The kind of failure. */
  public Status status() {
    return Status.of(status);
  }

  /** A stable word for the cause, such as "unknown_model". */
  public String reason() {
    return reason;
  }

  /** The input at fault. */
  public Optional<String> file() {
    return Optional.ofNullable(file);
  }

  /** The line at fault, counting from 1. */
  public OptionalLong line() {
    return Values.knownLong(line);
  }
}
