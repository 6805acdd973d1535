#pragma once

#include <cstdint>
#include <functional>

// The host's malloc(), calloc() and realloc(), through which operator new, libyaml and pugixml allocate too.
namespace heap {

// Asked before each allocation of this thread, unless it is null. True refuses the allocation.
using Watcher = std::function<bool()>;
void watch(const Watcher *watcher);

// Grows with whatever is allocated and not yet freed.
int64_t in_use();

}  // namespace heap
