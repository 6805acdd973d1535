// An image's entrypoint, and the flags of docker run.
#include "import/files/finder.hpp"
#include "import/files/tables.hpp"
#include "import/unknown.hpp"

namespace accelplan {
namespace {

// Returns whether the flag's value is the next word. One-letter switches may come before it, as in -dp.
bool split_docker_flag(const std::string &word, std::string &name, std::string &value) {
  const bool is_long = word.starts_with("--");
  const size_t end = is_long ? word.find('=') : word.find_first_not_of("ditPq", 1);
  if (!is_long && end == std::string::npos) return false;
  name = is_long ? word.substr(0, end) : std::string{'-', word[end]};
  const bool is_joined = is_long ? end != std::string::npos : end + 1 < word.size();
  if (is_joined) value = word.substr(end + (!is_long && word[end + 1] == '=' ? 2 : 1));
  return !is_joined && !is_among(name, import_tables().docker_switches);
}

// As 2, all, or "device=0,1" with its quotes.
void read_gpus_flag(std::string value, AskedHardware &hardware) {
  std::erase(value, '"');
  std::vector<std::string_view> ids;
  bool is_list = false;
  for (const std::string_view field : split(value, ',')) {
    const std::string_view last = field.substr(field.find('=') + 1);
    if (last.size() != field.size()) is_list = field.starts_with("device=");
    if (is_list) ids.push_back(last);
    if (!is_list && (last == field || field.starts_with("count="))) hardware.devices = device_count_in(last);
  }
  grant_devices(hardware, join(ids, ","));
}

const KnownImage *known_image(std::string_view image) {
  const std::vector<KnownImage> &images = import_tables().images;
  const auto found = std::ranges::find_if(images, [&](const KnownImage &each) { return contains(image, each.name); });
  return found != images.end() ? &*found : nullptr;
}

}  // namespace

void JobFinder::add_container(std::optional<Words> entrypoint, const Words &arguments, const Surroundings &around) {
  Words words = std::move(entrypoint).value_or(Words{});
  const KnownImage *image = known_image(around.image);
  if (words.empty() && image != nullptr && !arguments.empty()) {
    // People also put a whole command after an image whose entrypoint they have replaced in a build of their own.
    const bool is_whole = find_engine_start(arguments) || is_among(program_of(arguments[0]), import_tables().shells);
    if (arguments[0].starts_with('-') || !(is_whole || image->needs_flag_first))
      words = split_shell_words(image->entrypoint, budget);
  }
  words.insert(words.end(), arguments.begin(), arguments.end());

  Surroundings inside = around;
  for (const auto &[name, value] : around.variables) {
    if (name == "NVIDIA_VISIBLE_DEVICES" && !inside.hardware.devices) grant_devices(inside.hardware, value);
  }
  add_command(std::move(words), std::move(inside));
}

void JobFinder::add_docker_run(std::span<const std::string> arguments, Surroundings around) {
  const NamedTexts outer = std::exchange(around.variables, {});
  std::optional<Words> entrypoint;
  std::vector<std::string> named_devices;
  size_t at = 0;
  for (; at < arguments.size(); ++at) {
    // An unknown word is more flags if the image is still to come.
    if (arguments[at].ends_with(kUnknownEnd) && known_image(arguments[at]) == nullptr) {
      const auto later = arguments.subspan(at + 1);
      budget.spend(later.size());
      if (!later.empty() && (known_image(later[0]) != nullptr || later[0].starts_with('-'))) continue;
    }
    if (!arguments[at].starts_with('-')) break;
    std::string name, value;
    if (split_docker_flag(arguments[at], name, value) && at + 1 < arguments.size()) value = arguments[++at];
    if (name == "--gpus") read_gpus_flag(value, around.hardware);
    if (name == "--entrypoint") entrypoint = Words{value};
    if (name == "--device" && value.starts_with("nvidia.com/gpu="))
      named_devices.push_back(value.substr(value.find('=') + 1));
    if (name == "--env-file") add_variable_file(value, around);
    if (name == "-v" || name == "--volume") around.add_mount(value);
    if (name != "-e" && name != "--env") continue;
    budget.spend(outer.size());
    const size_t equals = value.find('=');
    if (equals != std::string::npos) around.variables.emplace_back(value.substr(0, equals), value.substr(equals + 1));
    if (const auto passed = text_named(outer, value); !passed.empty()) around.variables.emplace_back(value, passed);
  }
  if (at == arguments.size()) return;
  grant_devices(around.hardware, join(named_devices, ","));
  around.image = arguments[at];
  add_container(std::move(entrypoint), {arguments.begin() + static_cast<int64_t>(at) + 1, arguments.end()}, around);
}

}  // namespace accelplan
