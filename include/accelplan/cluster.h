/**
 * @file
 * Clusters: machines that come and go, named claims on their devices, and each device's health.
 *
 * A device keeps its id while its machine stays, with as many devices. A later machine may get a removed one's ids.
 * If memory runs out while machines are updated or removed, those may take no work until the call is repeated.
 *
 * Threads may share a cluster, and each call on it is atomic. "Not enough is free" is an answer, not an error.
 */
#ifndef ACCELPLAN_CLUSTER_H
#define ACCELPLAN_CLUSTER_H

#include "accelplan/base.h"
#include "accelplan/topology.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Machines, and the claims on them. It locks itself. @synchronized */
typedef struct accelplan_cluster accelplan_cluster;

/**
 * Creates a cluster with no claims.
 *
 * @param[out] out_cluster Yours; release with accelplan_cluster_free().
 */
ACCELPLAN_API accelplan_status accelplan_cluster_create(const accelplan_topology *topology,
                                                        accelplan_cluster **out_cluster, accelplan_error **out_error);

/**
 * Creates a cluster with no machines yet, for those that are read with this catalog.
 *
 * @param[out] out_cluster Yours; release with accelplan_cluster_free().
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_cluster_from_catalog(const accelplan_catalog *catalog,
                                                              accelplan_cluster **out_cluster,
                                                              accelplan_error **out_error);

/**
 * Restores what accelplan_cluster_to_json() gave, onto a topology that may have changed since. A device is found by
 * its UUID, or else by its machine's name and its index. One that is gone is kept aside, and saved again as "absent".
 *
 * @param[in] label @optional What messages call the input.
 * @param[out] out_cluster Yours; release with accelplan_cluster_free().
 */
ACCELPLAN_API accelplan_status accelplan_cluster_from_buffer(const accelplan_topology *topology, const char *data,
                                                             int64_t size, const char *label,
                                                             accelplan_cluster **out_cluster,
                                                             accelplan_error **out_error);

/** As accelplan_cluster_from_buffer(), from a file. */
ACCELPLAN_API accelplan_status accelplan_cluster_from_path(const accelplan_topology *topology, const char *path,
                                                           accelplan_cluster **out_cluster,
                                                           accelplan_error **out_error);

/** An independent copy, for a what-if. */
ACCELPLAN_API accelplan_status accelplan_cluster_clone(const accelplan_cluster *cluster,
                                                       accelplan_cluster **out_cluster, accelplan_error **out_error);

/** Releases a cluster. No other thread may be using it. */
ACCELPLAN_API void accelplan_cluster_free(accelplan_cluster *cluster);

/**
 * The saved form.
 *
 * @schema cluster
 */
ACCELPLAN_API accelplan_status accelplan_cluster_to_json(const accelplan_cluster *cluster, char **out_json,
                                                         accelplan_error **out_error);

/** Writes the saved form to a file, in one step, so that a failure leaves the old file whole. */
ACCELPLAN_API accelplan_status accelplan_cluster_save(const accelplan_cluster *cluster, const char *path,
                                                      accelplan_error **out_error);

/**
 * As accelplan_topology_place(), over the cluster's free devices. It claims nothing.
 *
 * @param[in] per_machine @optional How many devices each machine gives, or -1 for any number.
 * @param[in] memory_bytes @optional What each device must have free, or -1.
 * @param[in] shared Whether devices that others hold bytes on will do. It needs `memory_bytes`.
 * @param[out] out_limiting_position @nullable -1 when unknown.
 * @param[out] out_bottleneck_bytes_per_s @nullable -1 when unknown.
 */
ACCELPLAN_API accelplan_status accelplan_cluster_place(const accelplan_cluster *cluster, int64_t count,
                                                       int64_t per_machine, int64_t memory_bytes, accelplan_bool shared,
                                                       const int64_t *required_ids, int64_t required_count,
                                                       int64_t *out_ids, int64_t capacity, int64_t *out_count,
                                                       int64_t *out_limiting_position,
                                                       int64_t *out_bottleneck_bytes_per_s, accelplan_bool *out_optimal,
                                                       accelplan_error **out_error);

/**
 * Places a job as accelplan_cluster_place() does, and claims the devices: whole or, when `shared`, `memory_bytes` of
 * each. Of a card in MIG mode it takes the smallest slice that will do. Fails with reason "duplicate_claim".
 *
 * @param[in] per_machine @optional How many devices each machine gives, or -1 for any number.
 * @param[in] memory_bytes @optional What each device must have free, or -1.
 */
ACCELPLAN_API accelplan_status accelplan_cluster_claim(accelplan_cluster *cluster, const char *name, int64_t count,
                                                       int64_t per_machine, int64_t memory_bytes, accelplan_bool shared,
                                                       const int64_t *required_ids, int64_t required_count,
                                                       accelplan_bool *out_claimed, accelplan_error **out_error);

/**
 * Claims all of these devices, or none. Fails with reason "duplicate_claim".
 *
 * @param[in] shared_bytes @optional What to take of each, leaving the rest to others, or -1 to hold each whole.
 */
ACCELPLAN_API accelplan_status accelplan_cluster_claim_devices(accelplan_cluster *cluster, const char *name,
                                                               const int64_t *ids, int64_t id_count,
                                                               int64_t shared_bytes, accelplan_bool *out_claimed,
                                                               accelplan_error **out_error);

/** The devices of a claim, in ring order. Fails with reason "no_such_claim". */
ACCELPLAN_API accelplan_status accelplan_cluster_claimed_devices(const accelplan_cluster *cluster, const char *name,
                                                                 int64_t *out_ids, int64_t capacity, int64_t *out_count,
                                                                 accelplan_error **out_error);

/** For each device of a claim, the index of the MIG slice that it holds, or -1 for the card itself. */
ACCELPLAN_API accelplan_status accelplan_cluster_claimed_slices(const accelplan_cluster *cluster, const char *name,
                                                                int64_t *out_slices, int64_t capacity,
                                                                int64_t *out_count, accelplan_error **out_error);

/**
 * Gives back what a claim holds.
 *
 * @param[out] out_released False when there is no such claim, so that releasing twice is harmless.
 */
ACCELPLAN_API accelplan_status accelplan_cluster_release(accelplan_cluster *cluster, const char *name,
                                                         accelplan_bool *out_released, accelplan_error **out_error);

/** An unhealthy device keeps its claims, and gets no more. */
ACCELPLAN_API accelplan_status accelplan_cluster_set_healthy(accelplan_cluster *cluster, int64_t device,
                                                             accelplan_bool healthy, accelplan_error **out_error);

/** The healthy devices that the topology shows as free and that nobody holds whole. */
ACCELPLAN_API accelplan_status accelplan_cluster_available_devices(const accelplan_cluster *cluster, int64_t *out_ids,
                                                                   int64_t capacity, int64_t *out_count,
                                                                   accelplan_error **out_error);

/**
 * How many more bytes can be claimed on a device, or on the emptiest slice of a card in MIG mode.
 *
 * @param[out] out_bytes @nullable -1 when unknown.
 */
ACCELPLAN_API accelplan_status accelplan_cluster_available_bytes(const accelplan_cluster *cluster, int64_t device,
                                                                 int64_t *out_bytes, accelplan_error **out_error);

/**
 * Adds each machine of a topology, or replaces the one that has its name. Claims, health and cordons are kept, and the
 * time does not grow with the cluster. A listed pod or ResourceClaim that has a claim's name counts once, as that
 * claim.
 *
 * @param[in] topology Read with the cluster's catalog.
 * @param[in] machine @optional A name to give the topology's only machine.
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_cluster_update_machines(accelplan_cluster *cluster,
                                                                 const accelplan_topology *topology,
                                                                 const char *machine, accelplan_error **out_error);

/**
 * Takes a machine away. Its claims stay, marked "absent", and hold their devices again if those come back.
 *
 * @param[out] out_removed False when there is no such machine, so that removing twice is harmless.
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_cluster_remove_machine(accelplan_cluster *cluster, const char *machine,
                                                                accelplan_bool *out_removed,
                                                                accelplan_error **out_error);

/**
 * A cordoned machine keeps its claims, and gets no more, whatever later updates say. Fails with reason
 * "no_such_machine".
 *
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_cluster_set_cordoned(accelplan_cluster *cluster, const char *machine,
                                                              accelplan_bool cordoned, accelplan_error **out_error);

/**
 * The machines as they were last described, with the cluster's device ids and without its claims. Where one was
 * removed, a machine that takes no work keeps the place.
 *
 * @param[out] out_topology Yours; release with accelplan_topology_free().
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_cluster_topology(const accelplan_cluster *cluster,
                                                          accelplan_topology **out_topology,
                                                          accelplan_error **out_error);

/**
 * One machine as it is now, to plan or check on: what is claimed shows as allocated. Fails with reason
 * "no_such_machine".
 *
 * @param[in] shared Whether a device that others hold bytes on shows as free, with those bytes in use.
 * @param[out] out_topology Yours; release with accelplan_topology_free().
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_cluster_machine_topology(const accelplan_cluster *cluster, const char *machine,
                                                                  accelplan_bool shared,
                                                                  accelplan_topology **out_topology,
                                                                  accelplan_error **out_error);

/**
 * For each machine named, a number that it shares with those that have the same hardware and the same free memory, or
 * -1 when there is no such machine. To filter many machines for one job, judge one of each kind.
 *
 * @since 0.2
 */
ACCELPLAN_API accelplan_status accelplan_cluster_machine_kinds(const accelplan_cluster *cluster,
                                                               const char *const *machines, int64_t machine_count,
                                                               int64_t *out_kinds, int64_t capacity, int64_t *out_count,
                                                               accelplan_error **out_error);

#ifdef __cplusplus
}
#endif

#endif
