/**
 * @file
 * Several models on the same hardware: whether they fit together, where each goes, and the utilization to give each.
 */
#ifndef ACCELPLAN_PACKING_H
#define ACCELPLAN_PACKING_H

#include "accelplan/base.h"
#include "accelplan/plan.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A plan for each of some models, which share devices where they must. Immutable. */
typedef struct accelplan_packing accelplan_packing;

/** Collects the models to pack. @note One thread at a time. */
typedef struct accelplan_packing_builder accelplan_packing_builder;

/**
 * Starts a set of models for some hardware.
 *
 * @param[out] out_builder Yours; release with accelplan_packing_builder_free().
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_packing_builder_create(const accelplan_topology *topology,
                                                                accelplan_packing_builder **out_builder,
                                                                accelplan_error **out_error);

/**
 * Adds a model to serve with vLLM or SGLang. A set has at most 64.
 *
 * @param[in] options @optional As for a plan. The context is by default 8,192, and a utilization that is set is kept.
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_packing_builder_add_model(accelplan_packing_builder *builder,
                                                                   const accelplan_model *model,
                                                                   const accelplan_options *options,
                                                                   accelplan_error **out_error);

/**
 * Gives each model the memory that its context and concurrency need, and then an equal part of what its devices have
 * left. "They do not fit" is a packing, not an error. The builder stays as it was.
 *
 * @param[out] out_packing Yours; release with accelplan_packing_free().
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_packing_builder_build(const accelplan_packing_builder *builder,
                                                               accelplan_packing **out_packing,
                                                               accelplan_error **out_error);

/** Releases a builder. @since 0.2 */
ACCELPLAN_API void accelplan_packing_builder_free(accelplan_packing_builder *builder);

/** Whether they all fit together. @since 0.2 */
ACCELPLAN_API accelplan_bool accelplan_packing_fits(const accelplan_packing *packing);

/**
 * The models' indices, in the order to start them and to claim their plans. Start each when the one before is ready.
 *
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_packing_order(const accelplan_packing *packing, int64_t *out_indices,
                                                       int64_t capacity, int64_t *out_count,
                                                       accelplan_error **out_error);

/**
 * The plan of one model, with its devices, and with its utilization in its command. A model that found no place has
 * the plan for what the others leave.
 *
 * @param[in] index From 0, in the order added.
 * @param[out] out_plan Yours; release with accelplan_plan_free().
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_packing_plan(const accelplan_packing *packing, int64_t index,
                                                      accelplan_plan **out_plan, accelplan_error **out_error);

/**
 * Each model with its utilization, its neighbours and its plan.
 *
 * @param[out] out_json Yours; release with accelplan_string_free().
 * @schema pack
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_packing_to_json(const accelplan_packing *packing, char **out_json,
                                                         accelplan_error **out_error);

/** Releases a packing. @since 0.2 */
ACCELPLAN_API void accelplan_packing_free(accelplan_packing *packing);

#ifdef __cplusplus
}
#endif

#endif
