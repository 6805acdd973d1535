// `nvidia-smi -L`, and the copy of it, less the UUIDs, in PyTorch's and vLLM's environment reports.
#include "base/text.hpp"
#include "topology/read/cards.hpp"
#include "topology/read/fields.hpp"
#include "topology/read/formats.hpp"

namespace accelplan {
namespace {

constexpr std::string_view kUuidMark = "(UUID:", kReportHeading = "GPU models and configuration";

std::string listed_uuid(const Paste &paste, size_t line) {
  const std::string_view text = paste.lines[line];
  const size_t mark = text.find(kUuidMark);
  if (mark == std::string_view::npos) return {};
  const std::string_view rest = text.substr(mark + kUuidMark.size());
  if (!contains(rest, ")")) paste.refuse(line, "the line is cut off in its UUID");
  return std::string(trim(rest.substr(0, rest.find(')'))));
}

// "GPU 0: NVIDIA A100-SXM4-80GB (UUID: GPU-...)".
std::optional<DeviceView> listed_card(std::string_view text) {
  const size_t colon = text.find(':');
  if (!text.starts_with("GPU") || colon == std::string_view::npos) return std::nullopt;
  const auto index = parse_index(trim(text.substr(3, colon - 3)));
  if (!index) return std::nullopt;
  text.remove_prefix(colon + 1);
  return DeviceView{
      .type = DeviceType::gpu, .product = join(split_words(text.substr(0, text.find(kUuidMark))), " "), .index = index};
}

}  // namespace

void read_nvidia_list(Paste &paste) {
  const size_t views_before = paste.views.size();
  std::vector<DeviceView> *devices = nullptr;
  bool in_report = false;
  for (size_t line = 0; line < paste.lines.size(); ++line) {
    std::string_view text = trim(paste.lines[line]);
    if (text.starts_with(kReportHeading)) {
      in_report = true;
      text = trim(text.substr(text.find(':') + 1));
    }
    auto card = in_report || contains(text, kUuidMark) ? listed_card(text) : std::nullopt;
    if (card) {
      if (devices == nullptr || card->index <= devices->back().index) {
        devices = &*paste.add_machine_view(line).machines[0].devices;
      }
      check_device_count(std::ssize(*devices) + 1, paste.at(line));
      card->uuid = listed_uuid(paste, line);
      identify_card(paste.catalog, *card, "nvml");
      devices->push_back(std::move(*card));
    } else if (const auto words = text.starts_with("MIG") ? split_words(text) : std::vector<std::string_view>();
               words.size() > 3 && words[2] == "Device") {
      if (devices == nullptr) paste.refuse(line, "this MIG slice has no GPU above it");
      devices->back().slices.push_back({std::string(words[1]), listed_uuid(paste, line)});
    } else if (!text.empty()) {
      in_report = false;
    }
  }
  for (View &view : std::span(paste.views).subspan(views_before)) warn_of_renumbering(view);
}

}  // namespace accelplan
