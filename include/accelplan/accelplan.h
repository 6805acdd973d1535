/**
 * @file
 * The whole C interface of accelplan.
 */
#ifndef ACCELPLAN_ACCELPLAN_H
#define ACCELPLAN_ACCELPLAN_H

#include "accelplan/base.h"
#include "accelplan/catalog.h"
#include "accelplan/check.h"
#include "accelplan/cluster.h"
#include "accelplan/kinds.h"
#include "accelplan/launch.h"
#include "accelplan/mesh.h"
#include "accelplan/model.h"
#include "accelplan/options.h"
#include "accelplan/packing.h"
#include "accelplan/place.h"
#include "accelplan/plan.h"
#include "accelplan/recommendation.h"
#include "accelplan/selection.h"
#include "accelplan/suggestion.h"
#include "accelplan/tensor.h"
#include "accelplan/topology.h"
#include "accelplan/triton.h"

#endif
