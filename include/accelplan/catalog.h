/**
 * @file
 * The catalog: accelerators, instance types, and the names that platforms give them.
 */
#ifndef ACCELPLAN_CATALOG_H
#define ACCELPLAN_CATALOG_H

#include "accelplan/base.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A catalog. Immutable. Wherever one is an input, NULL means the built-in catalog. */
typedef struct accelplan_catalog accelplan_catalog;

/** Releases a catalog. What was made from it stays valid. */
ACCELPLAN_API void accelplan_catalog_free(accelplan_catalog *catalog);

#ifdef __cplusplus
}
#endif

#endif
