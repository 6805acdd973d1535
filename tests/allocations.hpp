#pragma once

// Replaces operator new, for the shared library too. Include it in one file of a program.
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

inline std::atomic<int64_t> allocation_count = 0;

// NOLINTBEGIN(misc-definitions-in-headers): a replacement may not be declared inline.
// Not inlined, so that the compiler never sees free() meet new.
[[gnu::noinline]] void *operator new(size_t size) {
  ++allocation_count;
  if (void *memory = std::malloc(size + 1)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void *operator new(size_t size, const std::nothrow_t & /*tag*/) noexcept {
  ++allocation_count;
  return std::malloc(size + 1);
}
[[gnu::noinline]] void operator delete(void *memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void *memory, size_t /*size*/) noexcept { std::free(memory); }
// NOLINTEND(misc-definitions-in-headers)

template <typename Body>
int64_t allocations_in(const Body &body) {
  const int64_t before = allocation_count;
  body();
  return allocation_count - before;
}
