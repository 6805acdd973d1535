#include "catalog_source.hpp"

namespace cli {

Owned<accelplan_catalog> load_catalog(const Arguments &arguments) {
  if (!arguments.all(kCatalogFlag.name).empty()) fail_usage("this build does not read catalog files");
  return {nullptr, accelplan_catalog_free};
}

}  // namespace cli
