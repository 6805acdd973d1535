/**
 * @file
 * Versions, statuses, errors and strings: what every other header builds on.
 *
 * A call that can fail returns a status and takes `out_error` last. `out_error` may be NULL; otherwise it is set to
 * NULL on success, and on failure to an error that you release with accelplan_error_free(). A getter that cannot fail
 * returns -1 or NULL for what is unknown, and for a NULL handle. Text is UTF-8. Every `_free` accepts NULL.
 *
 * An array comes out as `(out_items, capacity, out_count)`: the call writes up to `capacity` items, and sets
 * `out_count` to how many there are, which may be more. `out_items` may be NULL when `capacity` is 0.
 *
 * In these headers, "@optional" marks an input that may be NULL, or -1 for a number, and "@nullable" a result that may
 * be. "@since" gives the release that added a function, if not the first.
 */
#ifndef ACCELPLAN_BASE_H
#define ACCELPLAN_BASE_H

#include <stdint.h>

#if defined(__GNUC__) && !defined(SWIG)
#define ACCELPLAN_API __attribute__((visibility("default")))
#else
#define ACCELPLAN_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/** Changes only when a program built against an earlier library would break. It is the soname's number. */
#define ACCELPLAN_ABI_VERSION 1

/** 0 or 1. */
typedef int32_t accelplan_bool;

/** The outcome of a call. Later releases may add values. */
typedef int32_t accelplan_status;
enum {
  ACCELPLAN_STATUS_OK = 0,
  ACCELPLAN_STATUS_INVALID_ARGUMENT = 1,
  ACCELPLAN_STATUS_PARSE = 2,
  ACCELPLAN_STATUS_NOT_FOUND = 3,
  ACCELPLAN_STATUS_UNSUPPORTED = 4,
  ACCELPLAN_STATUS_UNAVAILABLE = 5,
  ACCELPLAN_STATUS_LIMIT = 6,
  ACCELPLAN_STATUS_IO = 7,
  ACCELPLAN_STATUS_NO_MEMORY = 8,
  ACCELPLAN_STATUS_INTERNAL = 9
};

/** Why a call failed. Immutable. */
typedef struct accelplan_error accelplan_error;

/** The loaded library's ACCELPLAN_ABI_VERSION. A program that loads it at run time checks this first. */
ACCELPLAN_API int32_t accelplan_abi_version(void);

/** The release, such as "0.2.0". */
ACCELPLAN_API const char *accelplan_version(void);

/** The status in snake case, such as "not_found"; NULL for a number that is no status. @nullable */
ACCELPLAN_API const char *accelplan_status_name(accelplan_status status);

/** The status that the failed call returned. */
ACCELPLAN_API accelplan_status accelplan_error_status(const accelplan_error *error);

/** A stable word for the cause, such as "unknown_architecture", for programs to switch on. */
ACCELPLAN_API const char *accelplan_error_reason(const accelplan_error *error);

/** What went wrong, for people. It starts with the file and line where there are any. */
ACCELPLAN_API const char *accelplan_error_message(const accelplan_error *error);

/** The input at fault, or NULL. @nullable */
ACCELPLAN_API const char *accelplan_error_file(const accelplan_error *error);

/** The line at fault, counting from 1, or -1. @nullable */
ACCELPLAN_API int64_t accelplan_error_line(const accelplan_error *error);

/** Releases an error, and the strings that it lent. */
ACCELPLAN_API void accelplan_error_free(accelplan_error *error);

/** Releases a string that a call gave you through a `char **`. */
ACCELPLAN_API void accelplan_string_free(char *text);

#ifdef __cplusplus
}
#endif

#endif
