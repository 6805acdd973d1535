/**
 * @file
 * Checks: whether the jobs in a command, a file or a start-up log fit, with the engine's defaults for all that they
 * leave out.
 */
#ifndef ACCELPLAN_CHECK_H
#define ACCELPLAN_CHECK_H

#include "accelplan/base.h"
#include "accelplan/catalog.h"
#include "accelplan/plan.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The jobs that a source starts, and their plans. A command is one job. Making one runs nothing. Immutable. */
typedef struct accelplan_check accelplan_check;

/** Collects the jobs of several checks, and plans each with its own model and hardware. */
typedef struct accelplan_check_builder accelplan_check_builder;

/**
 * Reads a command and plans it. Fails with reason "unknown_command" unless it starts an engine, and with
 * "bad_argument" for a flag's value that the engine would refuse.
 *
 * @param[in] command Its words, as a shell would pass them, after any NAME=VALUE words.
 * @param[in] model Stands for the model that the command names.
 * @param[in] options @optional "engine" for the release, "reserve", and those of the hardware, such as "nodes".
 * @param[out] out_check Yours; release with accelplan_check_free(). NULL on failure.
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_check_create(const char *const *command, int64_t command_count,
                                                      const accelplan_model *model, const accelplan_topology *topology,
                                                      const accelplan_options *options, accelplan_check **out_check,
                                                      accelplan_error **out_error);

/**
 * As accelplan_check_create(), but only reads, so that you can learn which model to load. It has no plans.
 *
 * @param[in] options @optional NULL for the defaults.
 * @param[out] out_check Yours; release with accelplan_check_free(). NULL on failure.
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_check_from_command(const char *const *command, int64_t command_count,
                                                            const accelplan_options *options,
                                                            accelplan_check **out_check, accelplan_error **out_error);

/**
 * Reads the jobs in a script, a manifest, a compose file, a start-up log or the like, and plans none. Fails with reason
 * "no_job" when it holds none, and with "template" for a Helm template that is not YAML yet. No name in it ever opens a
 * file.
 *
 * @param[in] label @optional What findings call the input. Its ending, such as ".yaml", says what kind of file it is.
 * @param[in] options @optional "engine", and "set-env" for variables that the file does not set.
 * @param[out] out_check Yours; release with accelplan_check_free(). NULL on failure.
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_check_from_buffer(const accelplan_catalog *catalog, const char *data,
                                                           int64_t size, const char *label,
                                                           const accelplan_options *options,
                                                           accelplan_check **out_check, accelplan_error **out_error);

/**
 * As accelplan_check_from_buffer(), from a file or from the files in a folder. It also reads the --config and .env
 * files that they name, where those lie beside them. In a folder, a job that its engine would refuse does not fit, and
 * is no error.
 *
 * @param[in] options @optional NULL for the defaults.
 * @param[out] out_check Yours; release with accelplan_check_free(). NULL on failure.
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_check_from_path(const accelplan_catalog *catalog, const char *path,
                                                         const accelplan_options *options, accelplan_check **out_check,
                                                         accelplan_error **out_error);

/**
 * Whether every job that was planned fits. False for a check that only read.
 *
 * @since 0.2
 */
ACCELPLAN_API accelplan_bool accelplan_check_fits(const accelplan_check *check);

/**
 * The number of jobs.
 *
 * @since 0.2
 */
ACCELPLAN_API int64_t accelplan_check_job_count(const accelplan_check *check);

/**
 * The model of one job, as it is written.
 *
 * @param[out] out_model @nullable NULL when the job names none. @note Lives as long as the check.
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_check_model(const accelplan_check *check, int64_t index,
                                                     const char **out_model, accelplan_error **out_error);

/**
 * The file of the projector that one job gives llama.cpp. Add it to the job's model for the plan to count it.
 *
 * @param[out] out_projector @nullable NULL when the job names none. @note Lives as long as the check.
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_check_projector(const accelplan_check *check, int64_t index,
                                                         const char **out_projector, accelplan_error **out_error);

/**
 * The plan of one job. It is tight when the job has flags that no plan counts. Fails with reason "not_planned" for a
 * check that only read.
 *
 * @param[out] out_plan Yours; release with accelplan_plan_free().
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_check_plan(const accelplan_check *check, int64_t index,
                                                    accelplan_plan **out_plan, accelplan_error **out_error);

/**
 * Each job with its settings, its unread flags and its plan; and for one that does not fit, a command that does.
 *
 * @param[out] out_json Yours; release with accelplan_string_free().
 * @schema check
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_check_to_json(const accelplan_check *check, char **out_json,
                                                       accelplan_error **out_error);

/**
 * An overlay for a catalog, with which plans take the overheads that its planned start-up logs show. Fails with reason
 * "no_start" when none of them gives the size of its KV cache.
 *
 * @param[out] out_json Yours; release with accelplan_string_free().
 * @schema calibrate
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_check_calibration_to_json(const accelplan_check *check, char **out_json,
                                                                   accelplan_error **out_error);

/**
 * Releases a check.
 *
 * @since 0.2
 */
ACCELPLAN_API void accelplan_check_free(accelplan_check *check);

/**
 * Starts a check with no jobs.
 *
 * @param[out] out_builder Yours; release with accelplan_check_builder_free().
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_check_builder_create(accelplan_check_builder **out_builder,
                                                              accelplan_error **out_error);

/**
 * Adds the jobs of a check after those that it has.
 *
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_check_builder_add_check(accelplan_check_builder *builder,
                                                                 const accelplan_check *check,
                                                                 accelplan_error **out_error);

/**
 * Plans one job. A call that fails changes nothing. Fails with reason "unknown_value" when its mesh depends on a
 * variable, "unknown_model", "unknown_hardware", or "local_hardware" when it runs on whichever machine starts it. A job
 * with fewer devices than ranks needs neither a model nor hardware: it does not fit.
 *
 * @param[in] model @optional Stands for the model that the job names. A well-known GGUF repository needs none.
 * @param[in] topology @optional NULL for the hardware that its source names.
 * @param[in] options @optional As for accelplan_check_create(). Any other of a serving plan replaces the job's own
 * flag.
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_check_builder_plan_job(accelplan_check_builder *builder, int64_t index,
                                                                const accelplan_model *model,
                                                                const accelplan_topology *topology,
                                                                const accelplan_options *options,
                                                                accelplan_error **out_error);

/**
 * The check of all its jobs. The builder stays as it was.
 *
 * @param[out] out_check Yours; release with accelplan_check_free().
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_check_builder_build(const accelplan_check_builder *builder,
                                                             accelplan_check **out_check, accelplan_error **out_error);

/**
 * Releases a builder.
 *
 * @since 0.2
 */
ACCELPLAN_API void accelplan_check_builder_free(accelplan_check_builder *builder);

#ifdef __cplusplus
}
#endif

#endif
