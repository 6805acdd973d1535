/**
 * @file
 * Plans: whether a model fits some hardware, in which mesh, on which devices, and with how many bytes on each.
 *
 * The getters are for schedulers, and do no I/O and no JSON. Remedies, speed estimates, the ledger's lines and the
 * engine's command are in the JSON.
 */
#ifndef ACCELPLAN_PLAN_H
#define ACCELPLAN_PLAN_H

#include "accelplan/base.h"
#include "accelplan/cluster.h"
#include "accelplan/model.h"
#include "accelplan/options.h"
#include "accelplan/topology.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The answer for one model, some hardware and a set of options. Immutable. */
typedef struct accelplan_plan accelplan_plan;

/**
 * A figure of one device's ledger. USED is the sum of WEIGHTS to OPTIMIZER, and RUNTIME includes what others hold on
 * the device. OWN is USED without that. NEEDED, since 0.2, is USED without the cache that PyTorch's allocator would
 * give up; the verdict on training rests on it. Later releases may add values.
 */
typedef int32_t accelplan_memory_kind;
enum {
  ACCELPLAN_MEMORY_KIND_TOTAL = 0,
  ACCELPLAN_MEMORY_KIND_USED = 1,
  ACCELPLAN_MEMORY_KIND_WEIGHTS = 2,
  ACCELPLAN_MEMORY_KIND_ACTIVATIONS = 3,
  ACCELPLAN_MEMORY_KIND_RUNTIME = 4,
  ACCELPLAN_MEMORY_KIND_GRAPHS = 5,
  ACCELPLAN_MEMORY_KIND_KV_CACHE = 6,
  ACCELPLAN_MEMORY_KIND_GRADIENTS = 7,
  ACCELPLAN_MEMORY_KIND_OPTIMIZER = 8,
  ACCELPLAN_MEMORY_KIND_OWN = 9,
  ACCELPLAN_MEMORY_KIND_NEEDED = 10
};

/**
 * Plans serving a model on a topology, or training it when the option "train" is set.
 *
 * "Does not fit" is a plan with reasons, not an error.
 *
 * The inputs are only read, may be shared between threads, and may be freed afterwards.
 *
 * @param[in] options @optional NULL for the defaults.
 * @param[out] out_plan Yours; release with accelplan_plan_free(). NULL on failure.
 */
ACCELPLAN_API accelplan_status accelplan_plan_create(const accelplan_model *model, const accelplan_topology *topology,
                                                     const accelplan_options *options, accelplan_plan **out_plan,
                                                     accelplan_error **out_error);

/**
 * Plans a model on what a cluster has free now. It claims nothing: see accelplan_cluster_plan_and_claim().
 *
 * A device that another claim holds bytes on is used only with the option "shared".
 *
 * @param[in] options @optional NULL for the defaults.
 * @param[out] out_plan Yours; release with accelplan_plan_free(). NULL on failure.
 */
ACCELPLAN_API accelplan_status accelplan_plan_from_cluster(const accelplan_model *model,
                                                           const accelplan_cluster *cluster,
                                                           const accelplan_options *options, accelplan_plan **out_plan,
                                                           accelplan_error **out_error);

/** Whether the model fits. When it does not, the other getters describe the nearest legal mesh. */
ACCELPLAN_API accelplan_bool accelplan_plan_fits(const accelplan_plan *plan);

/** Whether the verdict lies within the error of the ledger's fitted lines. */
ACCELPLAN_API accelplan_bool accelplan_plan_tight(const accelplan_plan *plan);

/**
 * The code of the first reason why the model does not fit, such as "kv_cache"; NULL when unknown, as when it fits.
 *
 * @nullable
 */
ACCELPLAN_API const char *accelplan_plan_reason(const accelplan_plan *plan);

/** The bytes that the device with the least room lacks; 0 when memory is not short. */
ACCELPLAN_API int64_t accelplan_plan_short_bytes(const accelplan_plan *plan);

/** The tensor-parallel size. */
ACCELPLAN_API int64_t accelplan_plan_tp(const accelplan_plan *plan);

/** The number of pipeline stages. */
ACCELPLAN_API int64_t accelplan_plan_pp(const accelplan_plan *plan);

/** The number of data-parallel replicas. */
ACCELPLAN_API int64_t accelplan_plan_dp(const accelplan_plan *plan);

/** The context-parallel size. */
ACCELPLAN_API int64_t accelplan_plan_cp(const accelplan_plan *plan);

/** The ranks that the experts are spread over; 1 without expert parallelism. They are among the other axes' ranks. */
ACCELPLAN_API int64_t accelplan_plan_ep(const accelplan_plan *plan);

/** Whether it uses expert parallelism. */
ACCELPLAN_API accelplan_bool accelplan_plan_expert_parallel(const accelplan_plan *plan);

/** The number of machines that the mesh takes. */
ACCELPLAN_API int64_t accelplan_plan_nodes(const accelplan_plan *plan);

/** The tokens per sequence that were planned for. */
ACCELPLAN_API int64_t accelplan_plan_context(const accelplan_plan *plan);

/** The longest context that fits this mesh at the concurrency or micro-batch of the plan, up to the model's own. */
ACCELPLAN_API int64_t accelplan_plan_max_context(const accelplan_plan *plan);

/**
 * How many sequences of the planned context fit at once, over all replicas, as vLLM logs it; -1 when unknown, as for
 * training. With sliding windows or recurrent layers more may run: see `max_sequences` in the plan's JSON.
 *
 * @nullable
 */
ACCELPLAN_API double accelplan_plan_max_concurrency(const accelplan_plan *plan);

/**
 * The topology's device id for each rank, in the engine's rank order: tp varies fastest, then pp and dp when serving,
 * or cp, dp and pp when training. A chip with several workers appears once for each.
 */
ACCELPLAN_API accelplan_status accelplan_plan_devices(const accelplan_plan *plan, int64_t *out_ids, int64_t capacity,
                                                      int64_t *out_count, accelplan_error **out_error);

/**
 * A figure of the ledger, for one device.
 *
 * @param[in] stage @optional A pipeline stage, from 0; -1 for the one with the least room.
 */
ACCELPLAN_API accelplan_status accelplan_plan_memory_bytes(const accelplan_plan *plan, accelplan_memory_kind kind,
                                                           int64_t stage, int64_t *out_bytes,
                                                           accelplan_error **out_error);

/**
 * The whole plan. This works out its remedies and alternatives, so it costs far more than planning did.
 *
 * @param[out] out_json Yours; release with accelplan_string_free().
 * @schema plan
 */
ACCELPLAN_API accelplan_status accelplan_plan_to_json(const accelplan_plan *plan, char **out_json,
                                                      accelplan_error **out_error);

/** Releases a plan. */
ACCELPLAN_API void accelplan_plan_free(accelplan_plan *plan);

/**
 * Claims a plan's devices under a name, all or none. The plan must fit, and be of machines that the cluster has.
 *
 * It takes them whole. A plan with the option "shared" takes only its own bytes; set "utilization" to keep them small.
 *
 * @param[out] out_claimed False when its devices have been taken or changed since it was made; then plan again.
 */
ACCELPLAN_API accelplan_status accelplan_cluster_claim_plan(accelplan_cluster *cluster, const char *name,
                                                            const accelplan_plan *plan, accelplan_bool *out_claimed,
                                                            accelplan_error **out_error);

/**
 * Plans a model on what a cluster has free and, if it fits, claims its devices, with no other change between. Other
 * calls on the cluster wait meanwhile. Fails with reason "duplicate_claim".
 *
 * For a pod, which cannot span machines, set the option "max-machines" to 1.
 *
 * @param[in] options @optional NULL for the defaults.
 * @param[out] out_plan Yours; release with accelplan_plan_free(). If it does not fit, nothing was claimed.
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_cluster_plan_and_claim(accelplan_cluster *cluster, const char *name,
                                                                const accelplan_model *model,
                                                                const accelplan_options *options,
                                                                accelplan_plan **out_plan, accelplan_error **out_error);

#ifdef __cplusplus
}
#endif

#endif
