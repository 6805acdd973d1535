#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/document.hpp"

// An architecture file, laid over those that it extends. docs/extending.md describes the form.
namespace accelplan {

// Members of JSON objects, of which the last of a name counts.
class Members {
 public:
  void add(Node member) { members_.push_back(member); }
  void add_all(Node object);
  std::optional<Node> find(std::string_view name) const;
  auto begin() const { return members_.begin(); }
  auto end() const { return members_.end(); }

 private:
  std::vector<Node> members_;
};

struct PartKind;

// One module of a model.
struct Part {
  std::string_view name;
  Location where;
  const PartKind *kind = nullptr;
  Members settings = {};
  std::vector<Part> parts = {};  // of a group
};

struct Architecture {
  std::string_view model_type;
  Location where;
  Members fields;  // the file's own top-level keys
  Members defaults, aliases, values, sub_configs, notes;
  std::vector<Part> input, layer, output, towers, prediction;
};

// Checks a user's file on its own. What it extends is looked for when a config names it.
std::shared_ptr<const Document> read_architecture(std::string_view bytes, std::string_view file);

// The built-in architectures under a user's. Each is parsed when it is first asked for.
class Architectures {
 public:
  explicit Architectures(std::vector<std::shared_ptr<const Document>> users) : users_(std::move(users)) {}

  // Throws "unknown_architecture" at `asked_at`.
  const Architecture &get(std::string_view model_type, Location asked_at);

 private:
  std::vector<std::shared_ptr<const Document>> users_;
  std::vector<Document> built_in_;
  std::list<Architecture> loaded_;
};

}  // namespace accelplan
