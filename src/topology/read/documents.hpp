#pragma once

#include "topology/read/paste.hpp"

namespace accelplan {

// Reads the XML, JSON and YAML documents in the paste, whatever stands around them, and empties their lines.
void read_documents(Paste &paste);

}  // namespace accelplan
