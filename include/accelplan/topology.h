/**
 * @file
 * Topologies: machines, their devices, and the links between them.
 *
 * Device ids count from 0 through the machines in order. A getter gives -1 or NULL for an id that is out of range.
 */
#ifndef ACCELPLAN_TOPOLOGY_H
#define ACCELPLAN_TOPOLOGY_H

#include "accelplan/base.h"
#include "accelplan/catalog.h"
#include "accelplan/kinds.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Some hardware. Immutable. */
typedef struct accelplan_topology accelplan_topology;

/** Collects views of the same hardware, to merge into one topology. @note One thread at a time. */
typedef struct accelplan_topology_builder accelplan_topology_builder;

/**
 * Describes an instance ("p5.48xlarge"), several ("4xp5.48xlarge"), or the cards of one machine ("8xH100_SXM",
 * "RTX_4090+RTX_3090", "A100_SXM/1g.10gb"). Opens no file. Fails with reason "unknown_hardware", and a suggestion.
 *
 * @param[out] out_topology Yours; release with accelplan_topology_free().
 */
ACCELPLAN_API accelplan_status accelplan_topology_from_name(const accelplan_catalog *catalog, const char *name,
                                                            accelplan_topology **out_topology,
                                                            accelplan_error **out_error);

/**
 * Reads a saved topology, or the output of a vendor's or a scheduler's tool, recognised by its content.
 *
 * @param[in] label @optional What messages call the input.
 * @param[out] out_topology Yours; release with accelplan_topology_free().
 */
ACCELPLAN_API accelplan_status accelplan_topology_from_buffer(const accelplan_catalog *catalog, const char *data,
                                                              int64_t size, const char *label,
                                                              accelplan_topology **out_topology,
                                                              accelplan_error **out_error);

/** As accelplan_topology_from_buffer(), from a file. */
ACCELPLAN_API accelplan_status accelplan_topology_from_path(const accelplan_catalog *catalog, const char *path,
                                                            accelplan_topology **out_topology,
                                                            accelplan_error **out_error);

/**
 * Asks this machine's drivers: NVIDIA's through NVML, else AMD's through sysfs; on a Mac, sysctl. Fails with reason
 * "no_driver" when none shows a card. Visibility variables are not applied.
 *
 * @param[out] out_topology Yours; release with accelplan_topology_free().
 */
ACCELPLAN_API accelplan_status accelplan_topology_from_local(const accelplan_catalog *catalog,
                                                             accelplan_topology **out_topology,
                                                             accelplan_error **out_error);

/** A one-machine topology, `count` times over. The copies are named node0, node1 and so on, and have no UUIDs. */
ACCELPLAN_API accelplan_status accelplan_topology_repeat(const accelplan_topology *topology, int64_t count,
                                                         accelplan_topology **out_topology,
                                                         accelplan_error **out_error);

/** A copy in which every device has this usable memory. `size` has a unit, as in "80GiB", "24 GB" or "1024B". */
ACCELPLAN_API accelplan_status accelplan_topology_with_device_memory(const accelplan_topology *topology,
                                                                     const char *size,
                                                                     accelplan_topology **out_topology,
                                                                     accelplan_error **out_error);

/** Releases a topology. What was made from it stays valid. */
ACCELPLAN_API void accelplan_topology_free(accelplan_topology *topology);

/**
 * The saved form, which accelplan_topology_from_buffer() reads back.
 *
 * @schema topology
 */
ACCELPLAN_API accelplan_status accelplan_topology_to_json(const accelplan_topology *topology, char **out_json,
                                                          accelplan_error **out_error);

/** How many warnings reading it gave. */
ACCELPLAN_API int64_t accelplan_topology_warning_count(const accelplan_topology *topology);

/** One warning, for people. NULL when unknown. @nullable */
ACCELPLAN_API const char *accelplan_topology_warning(const accelplan_topology *topology, int64_t index);

/** How many machines there are, with those that are drained or have no device. */
ACCELPLAN_API int64_t accelplan_topology_machine_count(const accelplan_topology *topology);

/** A machine's name. NULL when unknown. @nullable */
ACCELPLAN_API const char *accelplan_topology_machine_name(const accelplan_topology *topology, int64_t machine);

/** The id of the machine's instance type. NULL when unknown. @nullable */
ACCELPLAN_API const char *accelplan_topology_machine_instance(const accelplan_topology *topology, int64_t machine);

/** The ids of a machine's devices. */
ACCELPLAN_API accelplan_status accelplan_topology_machine_devices(const accelplan_topology *topology, int64_t machine,
                                                                  int64_t *out_ids, int64_t capacity,
                                                                  int64_t *out_count, accelplan_error **out_error);

/** How many devices there are in all. MIG slices add none. */
ACCELPLAN_API int64_t accelplan_topology_device_count(const accelplan_topology *topology);

/** The index of the machine that holds a device. -1 when unknown. @nullable */
ACCELPLAN_API int64_t accelplan_topology_device_machine(const accelplan_topology *topology, int64_t device);

/** The catalog's id of a device's card. NULL when unknown. @nullable */
ACCELPLAN_API const char *accelplan_topology_device_accelerator(const accelplan_topology *topology, int64_t device);

/** A device's UUID. NULL when unknown. @nullable */
ACCELPLAN_API const char *accelplan_topology_device_uuid(const accelplan_topology *topology, int64_t device);

/** The total memory that a device's driver reports. -1 when unknown. @nullable */
ACCELPLAN_API int64_t accelplan_topology_device_memory_bytes(const accelplan_topology *topology, int64_t device);

/** The memory that a runtime can use of a device, which is what plans count. -1 when unknown. @nullable */
ACCELPLAN_API int64_t accelplan_topology_device_usable_bytes(const accelplan_topology *topology, int64_t device);

/** The memory that was in use when the source was captured. -1 when unknown. @nullable */
ACCELPLAN_API int64_t accelplan_topology_device_used_bytes(const accelplan_topology *topology, int64_t device);

/** A device's NUMA node. -1 when unknown. @nullable */
ACCELPLAN_API int64_t accelplan_topology_device_numa(const accelplan_topology *topology, int64_t device);

/** The device with this UUID, or the card of the MIG slice with it. Fails with reason "no_such_device". */
ACCELPLAN_API accelplan_status accelplan_topology_find_device(const accelplan_topology *topology, const char *uuid,
                                                              int64_t *out_device, accelplan_error **out_error);

/**
 * The link between two devices: NET when they are in different machines, and LOC when they are the same.
 *
 * @param[out] out_lanes @nullable -1 when unknown.
 * @param[out] out_bytes_per_s @nullable In one direction, modelled unless the source gives it. -1 when unknown.
 */
ACCELPLAN_API accelplan_status accelplan_topology_link(const accelplan_topology *topology, int64_t a, int64_t b,
                                                       accelplan_link_type *out_type, int64_t *out_lanes,
                                                       int64_t *out_bytes_per_s, accelplan_error **out_error);

/**
 * Starts a topology. An `_add_` call that fails adds nothing.
 *
 * @param[out] out_builder Yours; release with accelplan_topology_builder_free().
 */
ACCELPLAN_API accelplan_status accelplan_topology_builder_create(const accelplan_catalog *catalog,
                                                                 accelplan_topology_builder **out_builder,
                                                                 accelplan_error **out_error);

/** Adds what a name says, as in accelplan_topology_from_name(). It supplies the links that other views lack. */
ACCELPLAN_API accelplan_status accelplan_topology_builder_add_name(accelplan_topology_builder *builder,
                                                                   const char *name, accelplan_error **out_error);

/**
 * Adds a saved topology or a tool's output.
 *
 * @param[in] label @optional What messages call the input.
 */
ACCELPLAN_API accelplan_status accelplan_topology_builder_add_buffer(accelplan_topology_builder *builder,
                                                                     const char *data, int64_t size, const char *label,
                                                                     accelplan_error **out_error);

/** As accelplan_topology_builder_add_buffer(), from a file. */
ACCELPLAN_API accelplan_status accelplan_topology_builder_add_path(accelplan_topology_builder *builder,
                                                                   const char *path, accelplan_error **out_error);

/** Adds what accelplan_topology_from_local() finds, as a view. */
ACCELPLAN_API accelplan_status accelplan_topology_builder_add_local(accelplan_topology_builder *builder,
                                                                    accelplan_error **out_error);

/** Adds this machine with its memory and no device, for a plan that runs on the CPU. @since 0.2 */
ACCELPLAN_API accelplan_status accelplan_topology_builder_add_local_host(accelplan_topology_builder *builder,
                                                                         accelplan_error **out_error);

/**
 * Adds a machine. Those added from code form one more view.
 *
 * @param[in] instance @optional Its instance type, which gives it its devices and links unless you add some.
 * @param[in] domains The network domains that hold it, outermost first, such as "block1", "rack3".
 * @param[out] out_machine Its index among the machines added from code.
 */
ACCELPLAN_API accelplan_status accelplan_topology_builder_add_machine(accelplan_topology_builder *builder,
                                                                      const char *name, const char *instance,
                                                                      const char *const *domains, int64_t domain_count,
                                                                      int64_t *out_machine,
                                                                      accelplan_error **out_error);

/**
 * Adds a device to a machine that was added from code.
 *
 * @param[in] accelerator @optional Any name that the catalog has for the card.
 * @param[in] uuid @optional
 * @param[in] memory_bytes @optional The driver's total, or -1 for the catalog's.
 * @param[in] numa @optional Its NUMA node, or -1.
 * @param[out] out_index Its index in the machine.
 */
ACCELPLAN_API accelplan_status accelplan_topology_builder_add_device(accelplan_topology_builder *builder,
                                                                     int64_t machine, const char *accelerator,
                                                                     const char *uuid, int64_t memory_bytes,
                                                                     int64_t numa, int64_t *out_index,
                                                                     accelplan_error **out_error);

/**
 * Links two devices of a machine that was added from code, by their indices in it. A link runs both ways.
 *
 * @param[in] lanes @optional How many NVLinks or PCIe lanes, or -1.
 * @param[in] bytes_per_s @optional Its speed in one direction, or -1 to have it modelled.
 */
ACCELPLAN_API accelplan_status accelplan_topology_builder_add_link(accelplan_topology_builder *builder, int64_t machine,
                                                                   int64_t a, int64_t b, accelplan_link_type type,
                                                                   int64_t lanes, int64_t bytes_per_s,
                                                                   accelplan_error **out_error);

/**
 * Merges the views. Views that contradict each other are an error that names both. The builder stays as it was.
 *
 * @param[out] out_topology Yours; release with accelplan_topology_free().
 */
ACCELPLAN_API accelplan_status accelplan_topology_builder_build(const accelplan_topology_builder *builder,
                                                                accelplan_topology **out_topology,
                                                                accelplan_error **out_error);

/** Releases a builder. */
ACCELPLAN_API void accelplan_topology_builder_free(accelplan_topology_builder *builder);

#ifdef __cplusplus
}
#endif

#endif
