#pragma once

#include <memory>

#include "accelplan/catalog.h"
#include "catalog/catalog.hpp"

struct accelplan_catalog {
  std::shared_ptr<const accelplan::Catalog> value;
};

namespace accelplan::capi {

inline const std::shared_ptr<const Catalog> &catalog_or_built_in(const accelplan_catalog *catalog) {
  return catalog != nullptr ? catalog->value : Catalog::built_in();
}

}  // namespace accelplan::capi
