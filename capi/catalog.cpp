#include "catalog.hpp"

void accelplan_catalog_free(accelplan_catalog *catalog) { delete catalog; }
