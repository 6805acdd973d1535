#include "plan/stage_ledger.hpp"

#include <numeric>

#include "base/checked.hpp"

namespace accelplan {

int64_t StageLedger::group_bytes(LedgerGroup group) const {
  int64_t bytes = 0;
  for (size_t i = 0; i < lines.size(); ++i) bytes = checked_add(bytes, kLedgerLines[i].group == group ? lines[i] : 0);
  return bytes;
}

int64_t StageLedger::used_bytes() const {
  return std::accumulate(lines.begin(), lines.end(), int64_t{0}, checked_add<>);
}

}  // namespace accelplan
