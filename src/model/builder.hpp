#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/document.hpp"
#include "model/inventory.hpp"

namespace accelplan {

// Gathers the files that describe one model. A call that fails changes nothing.
class ModelBuilder {
 public:
  void add_architecture(std::string_view bytes, std::string_view label);
  void add_config(std::string_view bytes, std::string_view label);
  void add_quant_config(std::string_view bytes, std::string_view label);
  // A config.json or its folder, with the hf_quant_config.json beside it.
  void add_path(const std::string &path);
  // A preset.
  void add_name(std::string_view name);

  Model build() const;

 private:
  void check_no_config() const;

  std::vector<std::shared_ptr<const Document>> architectures_;
  std::shared_ptr<const Document> config_, quant_config_;
  bool is_preset_ = false;
  std::string name_, source_;
};

}  // namespace accelplan
