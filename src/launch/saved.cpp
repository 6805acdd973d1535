#include "launch/saved.hpp"

#include <algorithm>

#include "base/document.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "train/framework.hpp"

namespace accelplan {
namespace {

// Starts of the variables that make a shell, the loader or Python run other code. No plan of ours sets one.
constexpr std::string_view kCodeVariables[] = {"PATH", "LD_", "BASH", "ENV", "SHELL", "PS4", "PYTHON", "GCONV_"};

Node required_node(Node node, NodeKind kind) {
  if (!node.is(kind)) node.fail_expected(kind == NodeKind::list ? "a list" : "an object");
  return node;
}

std::string saved_text(Node node) {
  if (contains(node.text(), {"\0", 1})) node.fail_expected("text with no NUL character");
  return std::string(node.text());
}

// Null is an answer, but a key that is left out is not.
Node nullable_node(Node node) {
  if (node.is(NodeKind::missing)) node.fail_expected("a value or null");
  return node;
}

std::string saved_text_or_null(Node node) { return nullable_node(node) ? saved_text(node) : ""; }

std::vector<std::string> saved_texts(Node node) {
  std::vector<std::string> texts;
  for (const Node item : required_node(node, NodeKind::list)) texts.push_back(saved_text(item));
  return texts;
}

bool is_setting_variable(std::string_view name) {
  return is_variable_name(name) && !is_visibility_variable(name) &&
         std::ranges::none_of(kCodeVariables, [&](std::string_view start) { return name.starts_with(start); });
}

NamedTexts saved_variables(Node node, bool (*is_allowed)(std::string_view)) {
  NamedTexts variables;
  for (const Node member : required_node(node, NodeKind::object)) {
    if (!is_variable_name(member.key()) || !is_allowed(member.key())) {
      fail_at(member.location(), Status::parse, "bad_value", "a plan's \"{}\" cannot set {}; pass it with set-env",
              node.key(), quote(member.key()));
    }
    variables.emplace_back(member.key(), saved_text(member));
  }
  return variables;
}

LaunchHardware saved_hardware(Node node, bool is_on_cpu) {
  LaunchHardware hardware;
  for (const Node machine : required_node(node["machines"], NodeKind::list)) {
    hardware.machines.push_back(
        {saved_text(machine["name"]), saved_variables(machine["visibility"], is_visibility_variable)});
  }
  const int64_t least = hardware.machines.empty() || is_on_cpu ? 0 : 1;
  hardware.machines_are_named = node["machines_are_named"].boolean();
  hardware.takes_whole_instances = node["takes_whole_instances"].boolean();
  hardware.devices_differ = node["devices_differ"].boolean();
  hardware.devices_per_machine = node["devices_per_machine"].integer(least, limits::kDevicesPerMachine);
  hardware.workers_per_machine = node["workers_per_machine"].integer(least, limits::kDevices);
  hardware.cpus_per_machine = nullable_node(node["cpus_per_machine"]).optional_integer(1, INT32_MAX);
  hardware.efa_interfaces = nullable_node(node["efa_interfaces"]).optional_integer(0, INT32_MAX);
  hardware.kubernetes_resource = saved_text_or_null(node["kubernetes_resource"]);
  hardware.slurm_resource = saved_text_or_null(node["slurm_resource"]);
  if (node["slurm_partition"]) hardware.slurm_partition = saved_text(node["slurm_partition"]);
  for (const Node label : required_node(node["node_labels"], NodeKind::object)) {
    hardware.node_labels.push_back({std::string(label.key()), saved_texts(label)});
  }
  return hardware;
}

OllamaSettings saved_ollama(Node node) {
  return {.from = saved_text_or_null(node["from_model"]),
          .projector = saved_text_or_null(node["projector"]),
          .env = saved_variables(node["env"], is_setting_variable),
          .parameters = saved_variables(node["parameters"], is_variable_name),
          .unmatched = saved_texts(node["unmatched"])};
}

void read_group(Node node, LaunchInputs &inputs) {
  const int64_t machines = std::ssize(inputs.hardware.machines);
  inputs.servers = node["servers"].optional_integer(1, std::max<int64_t>(1, machines)).value_or(1);
  if (machines % inputs.servers != 0) node["servers"].fail_expected("a number that divides the machines");
  if (!node["role"]) return;
  if (node["role"].text() != "prefill" && node["role"].text() != "decode")
    node["role"].fail_expected("prefill or decode");
  inputs.role = node["role"].text() == "prefill" ? ServerRole::prefill : ServerRole::decode;
}

void read_settings_file(Node settings, LaunchInputs &inputs) {
  const Node name = settings["file_name"], variable = settings["file_variable"];
  inputs.file_name = saved_text_or_null(name);
  if (inputs.file_name.empty()) return;
  if (!is_label_value(inputs.file_name))
    name.fail_expected("a file's name, of letters, digits, \"-\", \"_\" and \".\"");
  inputs.file_text = saved_text(settings["file_text"]);
  inputs.file_variable = saved_text_or_null(variable);
  if (!inputs.file_variable.empty() && !is_setting_variable(inputs.file_variable)) {
    variable.fail_expected("the name of a framework's variable");
  }
}

void read_saved_engine(Node engine, SavedPlan &plan) {
  plan.engine_version = saved_text(engine["version"]);
  try {
    plan.inputs.engine = &engine_of(choose_engine(format("{}@{}", saved_text(engine["name"]), plan.engine_version)));
  } catch (const Error &error) {
    throw error.at(engine.location());
  }
}

// A plan with no "host" is from a release whose default utilization could starve a host that shares its memory.
void migrate_first_release(Node root, SavedPlan &plan) {
  LaunchInputs &inputs = plan.inputs;
  inputs.host = kLoopback;
  const Accelerator *card = Catalog::built_in()->find_accelerator(root["memory"]["accelerator"].text_or(""));
  if (card == nullptr || !card->shares_host_memory) return;
  const double excess = root["options"]["utilization"].real() - kMostOfSharedMemory;
  if (excess <= 0) return;
  const std::string flag(inputs.engine->dialect.spelling("utilization"));
  auto found = std::ranges::find(inputs.arguments, flag);
  inputs.arguments.erase(found, std::ranges::next(found, 2, inputs.arguments.end()));
  inputs.arguments.insert(inputs.arguments.end(), {flag, format("{}", kMostOfSharedMemory)});
  plan.warnings.push_back(format(
      "the utilization is lowered to {}, to leave the host enough; plan again to choose another", kMostOfSharedMemory));
  if (plan.fits && root["spare_bytes"].real() < excess * root["memory"]["total_bytes"].real()) {
    plan.fits = false;
    plan.first_reason = "it needs memory that the host must keep, so make the plan again";
  }
}

// What people hand over in place of a plan.
void refuse_other_results(Node root) {
  if (root["schema"].is(NodeKind::string) && root["schema"].text().starts_with("accelplan.recommend/")) {
    fail_at(root["schema"].location(), Status::invalid_argument, "not_a_plan",
            "this is a recommendation, which has a plan for each choice. Take one, as with jq '.choices[0].plan', or "
            "run plan --json with that choice's instance as --on");
  }
  if (!root["schema"] && root["error"].is(NodeKind::object)) {
    fail_at(root.location(), Status::invalid_argument, "not_a_plan", "this is no plan, since planning failed: {}",
            quote(root["error"]["message"].text_or("")));
  }
}

Document parse_plan(std::string_view bytes, std::string_view file) {
  std::string converted;
  const std::string_view text = trim(decode_text(bytes, file, converted));
  if (text.empty() || !contains("{[/", text.substr(0, 1))) {
    fail_at({file}, Status::parse, "not_a_plan", "this is {}; save a plan with accelplan plan --json",
            text.empty() ? "empty" : "not JSON");
  }
  return Document::from_json(bytes, file);
}

}  // namespace

SavedPlan read_saved_plan(std::string_view bytes, std::string_view file, std::optional<ServerRole> role) {
  const Document document = parse_plan(bytes, file);
  const Node whole = required_node(document.root(), NodeKind::object);
  refuse_other_results(whole);
  check_schema(whole, "plan", 1);
  if (whole["prefill"] && !role) {
    fail(Status::invalid_argument, "needs_role",
         "the plan has two groups; launch each, with --role prefill and --role decode");
  }
  const Node root =
      whole["prefill"] && role == ServerRole::prefill ? required_node(whole["prefill"], NodeKind::object) : whole;

  SavedPlan plan;
  plan.fits = whole["fits"].boolean();
  plan.is_tight = root["tight"].boolean_or(false);
  plan.has_reserve = parse_size(root["options"]["reserve"].text_or("0")).value_or(0) > 0;
  plan.model_name = root["model"]["name"].text_or("");
  if (whole["reasons"].list().size() > 0) plan.first_reason = saved_text((*whole["reasons"].begin())["message"]);
  if (root["warnings"]) plan.warnings = saved_texts(root["warnings"]);

  const Node node = required_node(root["launch_inputs"], NodeKind::object);
  LaunchInputs &inputs = plan.inputs;
  inputs.hardware = saved_hardware(node, root["offload"] && root["offload"]["device_layers"].size() == 0);
  read_group(node, inputs);
  if (role && role != inputs.role) {
    fail(Status::invalid_argument, "inapplicable_option", "the plan has no {} group; make it with --disaggregate",
         name_of(*role));
  }
  inputs.model = saved_text_or_null(node["model"]);
  inputs.revision = saved_text_or_null(node["revision"]);
  inputs.checkpoint_format = saved_text_or_null(node["checkpoint_format"]);
  inputs.arguments = saved_texts(node["arguments"]);
  if (node["parser_arguments"]) inputs.parser_arguments = saved_texts(node["parser_arguments"]);
  inputs.needs_remote_code = node["needs_remote_code"].boolean_or(false);
  inputs.env = saved_variables(node["env"], is_setting_variable);
  if (nullable_node(root["serving"])) {
    read_saved_engine(required_node(root["engine"], NodeKind::object), plan);
    if (root["offload"]) {
      plan.host_bytes = root["host"]["used_bytes"].integer(0, INT64_MAX / 2);
      plan.ollama = saved_ollama(root["offload"]["ollama"]);
    }
    for (const Node cache : root["model"]["caches"].list())
      plan.has_recurrent_states |= cache["kind"].text_or("") == "recurrent";
    inputs.port = node["port"].optional_integer(1, UINT16_MAX);
    if (node["host"]) {
      inputs.host = saved_text(node["host"]);
    } else {
      migrate_first_release(root, plan);
    }
  } else {
    const Node settings =
        required_node(required_node(root["training"], NodeKind::object)["settings"], NodeKind::object);
    read_settings_file(settings, inputs);
    inputs.notes = saved_texts(settings["notes"]);
    if (const auto framework = find_release(frameworks(), root["engine"]["name"].text_or(""))) {
      plan.framework_dialect = framework->release->dialect;
    }
    plan.host_bytes = root["training"]["host_bytes"].integer(0, INT64_MAX / 2);
    plan.context = root["training"]["context"].integer(1, INT64_MAX);
    plan.micro_batch = root["training"]["micro_batch"].integer(1, INT64_MAX);
    plan.micro_batches = root["training"]["micro_batches"].integer(1, INT64_MAX);
  }
  return plan;
}

}  // namespace accelplan
