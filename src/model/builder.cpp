#include "model/builder.hpp"

#include <filesystem>

#include "base/file.hpp"
#include "base/text.hpp"
#include "model/config.hpp"
#include "model/presets.hpp"

namespace accelplan {
namespace {

std::shared_ptr<const Document> read_json_object(std::string_view bytes, std::string_view label) {
  auto document = std::make_shared<const Document>(Document::from_json(bytes, label));
  if (!document->root().is(NodeKind::object)) document->root().fail_expected("an object of keys and values");
  return document;
}

}  // namespace

void ModelBuilder::check_no_config() const {
  if (config_) fail(Status::invalid_argument, "duplicate", "a model has one config, and this builder holds one");
}

void ModelBuilder::add_architecture(std::string_view bytes, std::string_view label) {
  architectures_.push_back(read_architecture(bytes, label));
}

void ModelBuilder::add_config(std::string_view bytes, std::string_view label) {
  check_no_config();
  config_ = read_json_object(bytes, label);
  name_ = valid_utf8(label);
}

void ModelBuilder::add_quant_config(std::string_view bytes, std::string_view label) {
  quant_config_ = read_json_object(bytes, label);
}

void ModelBuilder::add_path(const std::string &path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path file = fs::is_directory(path, ignored) ? fs::path(path) / "config.json" : fs::path(path);
  ModelBuilder next = *this;
  next.add_config(read_file(file), file.native());
  const fs::path beside = file.parent_path() / "hf_quant_config.json";
  if (fs::exists(beside, ignored)) next.add_quant_config(read_file(beside), beside.native());
  // An engine loads a folder, and only by this name.
  if (file.filename() == "config.json") {
    const fs::path folder = fs::absolute(file, ignored).lexically_normal().parent_path();
    next.source_ = folder;
    next.name_ = valid_utf8(folder.filename().native());
  } else {
    next.name_ = valid_utf8(file.stem().native());
  }
  *this = std::move(next);
}

void ModelBuilder::add_name(std::string_view name) {
  check_no_config();
  auto preset = find_preset(name);
  if (!preset) fail(Status::not_found, "unknown_model", "unknown model {}{}", quote(name), suggest_preset(name));
  name_ = preset->name;
  source_ = preset->source();
  config_ = std::make_shared<const Document>(std::move(preset->document));
  is_preset_ = true;
}

Model ModelBuilder::build() const {
  if (!config_) fail(Status::invalid_argument, "no_model", "the builder has been given no model");
  Architectures architectures(architectures_);
  const Node root = config_->root();
  Model model = model_from_config(architectures, is_preset_ ? root["config"] : root,
                                  quant_config_ ? std::optional(quant_config_->root()) : std::nullopt);
  model.name = name_.empty() ? model.architecture : name_;
  model.source = source_;
  return model;
}

}  // namespace accelplan
