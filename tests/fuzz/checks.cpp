#include "checks.hpp"

#include <nlohmann/json.hpp>
#include <stdexcept>

namespace fuzz {

void require(bool holds, std::string_view promise, std::string_view evidence) {
  if (!holds) throw std::logic_error("broken: " + std::string(promise) + "\n" + std::string(evidence));
}

bool accepted(accelplan_status status, accelplan_error *error) {
  if (status == ACCELPLAN_STATUS_OK) return true;
  require(error != nullptr, "a refusal comes with an error");
  const nlohmann::json message = accelplan_error_message(error);
  accelplan_error_free(error);
  const auto &text = message.get_ref<const std::string &>();
  require(status != ACCELPLAN_STATUS_INTERNAL && status != ACCELPLAN_STATUS_NO_MEMORY, "a refusal is deliberate", text);
  using Handler = nlohmann::json::error_handler_t;
  require(message.dump(-1, ' ', false, Handler::ignore) == message.dump(-1, ' ', false, Handler::replace),
          "a message is UTF-8", text);
  return false;
}

void require_json(const std::string &text) { require(nlohmann::json::accept(text), "the output is JSON", text); }

std::vector<std::string> split(std::string_view input, std::string_view separator, size_t least) {
  std::vector<std::string> parts;
  while (!input.empty()) {
    const size_t end = std::min(input.find(separator), input.size());
    parts.emplace_back(input.substr(0, end));
    input.remove_prefix(std::min(end + separator.size(), input.size()));
  }
  parts.resize(std::max(parts.size(), least));
  return parts;
}

Lines::Lines(std::string_view text) : lines_(split(text, "\n")) {
  for (const std::string &line : lines_) pointers_.push_back(line.c_str());
}

}  // namespace fuzz
