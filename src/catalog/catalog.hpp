#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "catalog/accelerator.hpp"
#include "catalog/instance.hpp"

namespace accelplan {

// Accelerators, instances and the names that platforms give them. Immutable.
class Catalog {
 public:
  static const std::shared_ptr<const Catalog> &built_in();

  std::span<const Accelerator> accelerators() const;
  std::span<const Instance> instances() const;

  // By id or by a platform's name. Null when the name is unknown or could mean several cards. Allocates nothing.
  const Accelerator *find_accelerator(std::string_view name, std::string_view platform = {}) const;
  // As find_accelerator(), but throws an error that lists the candidates or suggests a name.
  const Accelerator &accelerator(std::string_view name, std::string_view platform = {}) const;

  // With or without "ml.". Null when unknown. Allocates nothing.
  const Instance *find_instance(std::string_view name) const;
};

}  // namespace accelplan
