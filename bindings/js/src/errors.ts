/** Why the library refused a call. The message is for people, and starts with the file and line where there are any. */
export class AccelplanError extends Error {
  override readonly name = "AccelplanError";

  constructor(
    message: string,
    /** The kind of failure, such as "not_found". */
    readonly status: string,
    /** A stable word for the cause, such as "unknown_model". */
    readonly reason: string,
    /** The input at fault. */
    readonly file: string | null = null,
    /** The line at fault, counting from 1. */
    readonly line: number | null = null,
  ) {
    super(message);
  }
}
