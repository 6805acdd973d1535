#pragma once

#include <clocale>
#include <locale>  // On macOS, this is what declares newlocale.
#include <new>

namespace accelplan {

// While it lasts, this thread's C functions use the "C" locale, whatever the host has set.
class PlainLocale {
 public:
  PlainLocale() : plain_(::newlocale(LC_ALL_MASK, "C", nullptr)) {
    if (plain_ == nullptr) throw std::bad_alloc();
    hosts_ = ::uselocale(plain_);
  }
  PlainLocale(const PlainLocale &) = delete;
  PlainLocale &operator=(const PlainLocale &) = delete;
  ~PlainLocale() {
    ::uselocale(hosts_);
    ::freelocale(plain_);
  }

 private:
  locale_t plain_, hosts_ = nullptr;
};

}  // namespace accelplan
