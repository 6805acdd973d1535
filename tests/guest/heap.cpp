#include "heap.hpp"

#include <cerrno>
#include <cstdlib>

#ifndef __has_feature
#define __has_feature(name) 0
#endif

namespace {

thread_local const heap::Watcher *thread_watcher = nullptr;
int64_t live_blocks = 0;  // not a std::atomic, whose functions a sanitizer would check

}  // namespace

void heap::watch(const Watcher *watcher) { thread_watcher = watcher; }

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include "../allocations.hpp"  // the sanitizer's own operator new would not call malloc()
#define UNDERLYING(name) __interceptor_##name
extern "C" size_t __sanitizer_get_current_allocated_bytes();
int64_t heap::in_use() { return static_cast<int64_t>(__sanitizer_get_current_allocated_bytes()); }
#else
#define UNDERLYING(name) __libc_##name
int64_t heap::in_use() { return __atomic_load_n(&live_blocks, __ATOMIC_RELAXED); }
#endif

// ThreadSanitizer needs its own allocator.
#if !defined(__SANITIZE_THREAD__) && !__has_feature(thread_sanitizer)

// The loader allocates before the sanitizer has started.
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))

namespace {

UNCHECKED bool refuses() {
  const heap::Watcher *watcher = thread_watcher;
  if (watcher == nullptr) return false;
  thread_watcher = nullptr;
  const bool refused = (*watcher)();
  thread_watcher = watcher;
  if (refused) errno = ENOMEM;
  return refused;
}

UNCHECKED void *counted(void *block) {
  if (block != nullptr) __atomic_fetch_add(&live_blocks, 1, __ATOMIC_RELAXED);
  return block;
}

}  // namespace

extern "C" {

void *UNDERLYING(malloc)(size_t);
void *UNDERLYING(calloc)(size_t, size_t);
void *UNDERLYING(realloc)(void *, size_t);
void UNDERLYING(free)(void *);

UNCHECKED void *malloc(size_t size) noexcept { return refuses() ? nullptr : counted(UNDERLYING(malloc)(size)); }

UNCHECKED void *calloc(size_t count, size_t size) noexcept {
  return refuses() ? nullptr : counted(UNDERLYING(calloc)(count, size));
}

UNCHECKED void *realloc(void *block, size_t size) noexcept {
  if (block == nullptr) return malloc(size);
  return refuses() ? nullptr : UNDERLYING(realloc)(block, size);
}

UNCHECKED void free(void *block) noexcept {
  if (block != nullptr) __atomic_fetch_sub(&live_blocks, 1, __ATOMIC_RELAXED);
  UNDERLYING(free)(block);
}
}

#endif
