#include "accelplan/kinds.h"

#include "mesh/kinds.hpp"

using namespace accelplan;

static_assert(ACCELPLAN_DEVICE_TYPE_HPU + 1 == kDeviceTypeNames.size());
static_assert(ACCELPLAN_LINK_TYPE_ICI + 1 == kLinkTypeNames.size());

// NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): each name is a string literal.
const char *accelplan_device_type_name(accelplan_device_type type) {
  return type >= 0 && type < std::ssize(kDeviceTypeNames) ? name_of(static_cast<DeviceType>(type)).data() : nullptr;
}

const char *accelplan_link_type_name(accelplan_link_type type) {
  return type >= 0 && type < std::ssize(kLinkTypeNames) ? name_of(static_cast<LinkType>(type)).data() : nullptr;
}
// NOLINTEND(bugprone-suspicious-stringview-data-usage)
