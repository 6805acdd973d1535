/**
 * @file
 * Options for planning. Their names and values are the command line's flags, so new ones need no new function.
 */
#ifndef ACCELPLAN_OPTIONS_H
#define ACCELPLAN_OPTIONS_H

#include "accelplan/base.h"
#include "accelplan/model.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A set of options. Threads may read one together, but not while another sets it. */
typedef struct accelplan_options accelplan_options;

/**
 * Creates a set with every option at its default.
 *
 * @param[out] out_options Yours; release with accelplan_options_free().
 */
ACCELPLAN_API accelplan_status accelplan_options_create(accelplan_options **out_options, accelplan_error **out_error);

/**
 * Sets one option, such as "context" to "32k" or "eager" to "true". A repeatable option gains a value.
 *
 * Fails with reason "unknown_option" or "bad_option", and then changes nothing.
 */
ACCELPLAN_API accelplan_status accelplan_options_set(accelplan_options *options, const char *name, const char *value,
                                                     accelplan_error **out_error);

/**
 * Sets the option "draft" to a model that is open already. Given as text, it is read from disk by each plan.
 *
 * @param name What the launch command calls the draft: its Hub id or its folder.
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_options_set_draft(accelplan_options *options, const char *name,
                                                           const accelplan_model *model, accelplan_error **out_error);

/**
 * Lists every option, with its type, range, default and help.
 *
 * @param[out] out_json Yours; release with accelplan_string_free().
 * @schema options
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_known_options_to_json(char **out_json, accelplan_error **out_error);

/** Releases a set. Plans made with it keep their own copy. */
ACCELPLAN_API void accelplan_options_free(accelplan_options *options);

#ifdef __cplusplus
}
#endif

#endif
