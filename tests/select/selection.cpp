#include "select/selection.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "base/document.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "refusal.hpp"
#include "samples.hpp"
#include "topology/view.hpp"

using namespace accelplan;

namespace {

using Settings = std::vector<std::string>;

Document vectors(const std::string &name) {
  return Document::from_json(read_file(sample_path("conformance/" + name)), name);
}

std::vector<int64_t> integers(Node list) {
  std::vector<int64_t> numbers;
  for (const Node number : list) numbers.push_back(number.integer());
  return numbers;
}

// The ids, or the reason of the refusal.
template <typename Select>
std::string outcome(const Select &select) {
  try {
    return join(select().ids, ",");
  } catch (const Error &error) {
    return error.reason();
  }
}

std::string expected_outcome(Node expect) {
  return expect["error"] ? std::string(expect["error"].text()) : join(integers(expect["ids"]), ",");
}

std::shared_ptr<const Topology> named(std::string_view name) { return Topology::from_name(Catalog::built_in(), name); }

std::shared_ptr<const Topology> machine_of(std::vector<DeviceView> devices) {
  return build_topology(Catalog::built_in(), {.machines = {{.devices = std::move(devices)}}});
}

std::shared_ptr<const Topology> machine_of(const Accelerator &card, const std::vector<std::string> &uuids) {
  std::vector<DeviceView> devices(uuids.size(), {.accelerator = &card});
  for (size_t i = 0; i < uuids.size(); ++i) devices[i].uuid = uuids[i];
  return machine_of(devices);
}

const Accelerator &card(std::string_view id) { return Catalog::built_in()->accelerator(id); }

const Accelerator &intel_gpu() {
  static const Accelerator kCard{.id = "Max_1550", .vendor = "Intel", .kind = "GPU"};
  return kCard;
}

std::shared_ptr<const Topology> eight_of(std::string_view id) {
  return machine_of(id == "Max_1550" ? intel_gpu() : card(id), Settings(8));
}

Settings as_settings(const NamedTexts &variables) {
  Settings settings;
  for (const auto &[name, value] : variables) settings.push_back(format("{}={}", name, value));
  return settings;
}

Settings settings_in(std::string_view text) {
  const auto words = split_words(text);
  return {words.begin(), words.end()};
}

std::string shown(const Topology &topology, const Settings &settings, std::optional<std::string_view> spec = {}) {
  return outcome([&] { return Selection{.ids = select_devices(topology, spec, settings).physical}; });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(selection)

BOOST_AUTO_TEST_CASE(lightning_parser) {
  // Lightning refuses these, though their meaning is plain.
  const std::map<std::string_view, std::string_view> plain = {
      {"1, ,2", "1,2"},    {"0,1, ", "0,1"},   {"0,1,\n", "0,1"},  {" ,1", "1"},
      {"[0,1]", "0,1"},    {"[0]", "0"},       {"[ ]", ""},        {"(0,1)", "0,1"},
      {"auto", "0,1,2,3"}, {"all", "0,1,2,3"}, {"0-3", "0,1,2,3"}, {"0 1", "0,1"},
      {"0;1", "0,1"},      {"cuda:0", "0"},    {"0，1", "0,1"},    {"GPU-8932f937", "not_available"}};
  const Document document = vectors("device_selection.json");
  int ran = 0;
  for (const Node row : document.root()["cases"]) {
    if (row["expect"]["error"].text_or("") == "type") continue;  // the types of C rule these out
    const Node value = row["input"]["value"];
    const DeviceSupply supply{row["include_cuda"].boolean() ? row["cuda_count"].integer() : -1,
                              row["include_mps"].boolean() ? row["mps_count"].integer() : -1,
                              row["torchelastic"].boolean()};
    const std::string got = outcome([&] {
      return select_by_count(value.is(NodeKind::string) ? DeviceSpec::from_text(value.text())
                             : value.is(NodeKind::list) ? DeviceSpec::from_ids(integers(value))
                                                        : DeviceSpec::from_count(value.integer()),
                             supply);
    });
    std::string want = expected_outcome(row["expect"]);
    if (want == "syntax" && plain.contains(value.text())) want = plain.at(value.text());
    BOOST_TEST((got == want || (row["accident"].boolean() && got == "syntax")), row["id"].text() << ": " << got);
    ++ran;
  }
  BOOST_TEST(ran == 164);
}

BOOST_AUTO_TEST_CASE(lightning_trainer) {
  const std::map<std::string_view, std::string_view> ours = {
      {"trainer-11", "0,1,2,3"}, {"trainer-12", "0,1,2,3"}, {"trainer-20", "not_a_count"}};
  const Document document = vectors("device_selection.json");
  BOOST_TEST(document.root()["trainer_cases"].size() == 20);
  for (const Node row : document.root()["trainer_cases"]) {
    const Node value = row["input"]["value"];
    const std::string_view id = row["id"].text();
    const std::string got = outcome([&] {
      Selection chosen =
          select_as_trainer(row["accelerator"].text(), value.is(NodeKind::list) ? "[]" : value.text(),
                            {row["cuda_count"].integer(), row["mps_count"].integer()}, row["interactive"].boolean());
      BOOST_TEST(chosen.accelerator == row["expect"]["accelerator"].text_or("cuda"), id);
      return chosen;
    });
    BOOST_TEST(got == (ours.contains(id) ? std::string(ours.at(id)) : expected_outcome(row["expect"])),
               id << ": " << got);
  }
}

BOOST_AUTO_TEST_CASE(huge_requests_are_refused_before_they_are_built) {
  for (const char *spec : {"9999999999", "0-9999999999", "0-9223372036854775807", "0-4000000,0-4000000"}) {
    for (const bool torchelastic : {false, true}) {
      check_refusal([&] { select_by_count(DeviceSpec::from_text(spec), {1, -1, torchelastic}); }, "not_available");
    }
  }
  for (const char *spec : {"3-1", "1-", "0--1", "0-+1", "[0,1", "cuda:"}) {
    check_refusal([&] { DeviceSpec::from_text(spec); }, "syntax");
  }
}

BOOST_AUTO_TEST_CASE(cuda_and_rocm_variables) {
  const Document document = vectors("visible_devices.json");
  BOOST_TEST(document.root()["cases"].size() == 73);
  for (const Node row : document.root()["cases"]) {
    Settings uuids, settings;
    for (const Node uuid : row["physical"]) uuids.emplace_back(uuid.text());
    for (const Node variable : row["env"]) settings.push_back(format("{}={}", variable.key(), variable.text()));
    const auto machine = machine_of(card(row["platform"].text() == "cuda" ? "T4" : "MI300X"), uuids);
    const Selection got = select_devices(*machine, {}, settings);
    const Node expect = row["expect"];
    if (expect["mig_ids"]) {
      BOOST_TEST(join(got.ids, ",") == "0");
      BOOST_TEST(got.slice.value().id == (*expect["mig_ids"].begin()).text());
    } else {
      // The one accident is "0,-", whose list ends at the lone sign.
      BOOST_TEST(join(got.physical, ",") == (row["accident"].boolean() ? "0" : join(integers(expect["visible"]), ",")),
                 row["id"].text());
    }
  }
}

BOOST_AUTO_TEST_CASE(other_runtimes) {
  const std::string_view rows[][3] = {
      {"Trainium", "NEURON_RT_VISIBLE_CORES=4-7", "2,3"},
      {"Trainium", "NEURON_RT_VISIBLE_CORES=3-5,6 NEURON_RT_NUM_CORES=1", "1,2,3"},
      {"Trainium", "NEURON_RT_VISIBLE_CORES=3,5,6", "visibility"},
      {"Trainium", "NEURON_RT_VISIBLE_CORES=0-16", "visibility"},
      {"Trainium", "NEURON_RT_NUM_CORES=4", "0,1"},
      {"Trainium2", "NEURON_RT_VISIBLE_CORES=8-15", "2,3"},
      {"Trainium2", "NEURON_RT_VISIBLE_CORES=8-15 NEURON_LOGICAL_NC_CONFIG=1", "1"},
      {"Ascend_910B", "ASCEND_RT_VISIBLE_DEVICES=1,3,9,4", "1,3"},
      {"Ascend_910B", "ASCEND_RT_VISIBLE_DEVICES=1,0", ""},
      {"Gaudi2", "HABANA_VISIBLE_MODULES=5,4", "5,4"},
      {"Gaudi2", "HABANA_VISIBLE_MODULES=4,4", "visibility"},
      {"Max_1550", "ZE_AFFINITY_MASK=3,1.0,1.1", "1,3"},
      {"TPU_v5e", "TPU_VISIBLE_CHIPS=2,3", "2,3"},
      {"TPU_v5e", "TPU_VISIBLE_CHIPS=", ""},
      {"T4", "NVIDIA_VISIBLE_DEVICES=6,7 SLURM_JOB_GPUS=6,7 CUDA_VISIBLE_DEVICES=1", "1"},
      {"T4", "CUDA_VISIBLE_DEVICES", "bad_setting"},
  };
  for (const auto &[id, settings, want] : rows)
    BOOST_TEST(shown(*eight_of(id), settings_in(settings)) == want, settings);
  BOOST_TEST(shown(*eight_of("Ascend_910B"), {"ASCEND_RT_VISIBLE_DEVICES=1, 2,3"}) == "1");
}

BOOST_AUTO_TEST_CASE(what_a_child_is_given) {
  // The card, what is inherited, the spec, and what is written.
  const std::string_view rows[][4] = {
      {"T4", "CUDA_VISIBLE_DEVICES=7,5,3", "2,0", "CUDA_VISIBLE_DEVICES=3,7"},
      {"T4", "", "0", "CUDA_VISIBLE_DEVICES="},
      {"MI300X", "", "2,3", "HIP_VISIBLE_DEVICES=2,3"},
      {"MI300X", "ROCR_VISIBLE_DEVICES=4,5,6", "1,2", "ROCR_VISIBLE_DEVICES=5,6"},
      {"MI300X", "CUDA_VISIBLE_DEVICES=4,5", "1,", "CUDA_VISIBLE_DEVICES=5"},
      {"MI300X", "ROCR_VISIBLE_DEVICES=4,5,6 HIP_VISIBLE_DEVICES=2,1", "0,", "HIP_VISIBLE_DEVICES=2"},
      {"Trainium2", "", "5,4", "NEURON_RT_VISIBLE_CORES=16-23"},
      {"Trainium2", "", "0,2", "none"},
      {"Ascend_910B", "", "1,0", "ASCEND_RT_VISIBLE_DEVICES=0,1"},
      {"TPU_v5e", "", "2", "TPU_VISIBLE_CHIPS=0,1 TPU_CHIPS_PER_HOST_BOUNDS=1,2,1 TPU_HOST_BOUNDS=1,1,1"},
      {"TPU_v5e", "", "3", "none"},
      {"Qualcomm_AI100", "", "2", "none"},
  };
  for (const auto &[id, inherited, spec, want] : rows) {
    const auto env = select_devices(*eight_of(id), spec, settings_in(inherited)).env;
    BOOST_TEST((env ? join(as_settings(*env), " ") : "none") == want);
  }
  BOOST_TEST(join(as_settings(*select_devices(*named("RTX_3090+RTX_4090"), "1,", {}).env), " ") ==
             "CUDA_VISIBLE_DEVICES=1 CUDA_DEVICE_ORDER=PCI_BUS_ID");
  const int64_t apart[] = {0, 8};
  check_refusal([&] { child_environment(*named("2xp5.48xlarge"), apart); }, "visibility", "different machines");
}

BOOST_AUTO_TEST_CASE(a_written_environment_reads_back_as_the_same_devices) {
  std::mt19937 random(1);
  const auto some_of = [&](std::vector<int64_t> ids) {
    std::ranges::shuffle(ids, random);
    ids.resize(1 + random() % ids.size());
    return ids;
  };
  const auto first_ids = [](size_t count) {
    std::vector<int64_t> ids(count);
    std::iota(ids.begin(), ids.end(), 0);
    return ids;
  };
  for (const std::string_view id :
       {"T4", "MI300X", "Trainium", "Trainium2", "Ascend_910B", "Gaudi2", "Max_1550", "TPU_v5e"}) {
    const auto machine = eight_of(id);
    int written = 0;
    for (int round = 0; round < 300; ++round) {
      Settings settings;
      for (const char *name : {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
        if (random() % 2 == 0) settings.push_back(format("{}={}", name, join(some_of(first_ids(8)), ",")));
      }
      const size_t visible = select_devices(*machine, {}, settings).ids.size();
      if (visible == 0) continue;
      Selection chosen = select_devices(*machine, join(some_of(first_ids(visible)), ",") + ",", settings);
      if (!chosen.env) continue;
      ++written;
      for (std::string &setting : as_settings(*chosen.env)) settings.push_back(std::move(setting));
      if (!environment_keeps_order(machine->layout_of(0))) std::ranges::sort(chosen.physical);
      BOOST_TEST_REQUIRE(shown(*machine, settings) == join(chosen.physical, ","), id << ": " << join(settings, " "));
    }
    BOOST_TEST(written > 50, id);
  }
}

BOOST_AUTO_TEST_CASE(uuids_and_slices) {
  const Accelerator *a100 = &card("A100_SXM");
  const auto machine =
      machine_of({{.accelerator = a100, .uuid = "GPU-aa11"},
                  {.accelerator = a100, .uuid = "GPU-aa22"},
                  {.accelerator = a100, .uuid = "GPU-bb33", .slices = {{"3g.40gb", "MIG-1"}, {"1g.10gb", "MIG-2"}}}});
  BOOST_TEST(shown(*machine, {}, "gpu-AA2,0") == "1,0");
  BOOST_TEST(shown(*machine, {}, "GPU-aa") == "ambiguous");
  BOOST_TEST(shown(*machine, {}, "GPU-aa1,0") == "duplicate");
  BOOST_TEST(shown(*machine, {"CUDA_VISIBLE_DEVICES=1"}, "GPU-aa11") == "not_available");
  BOOST_TEST(shown(*machine, {}, "MIG-2,0") == "visibility");

  for (const Selection &chosen : {select_devices(*machine, "MIG-2", {}),
                                  select_devices(*machine, "1", Settings{"CUDA_VISIBLE_DEVICES=MIG-2,MIG-1"})}) {
    BOOST_TEST(join(chosen.physical, ",") == "2");
    BOOST_TEST(chosen.slice.value().index.value() == 1);
    BOOST_TEST(join(as_settings(*chosen.env), " ") == "CUDA_VISIBLE_DEVICES=MIG-2");
    BOOST_TEST((child_environment(*machine, chosen.physical, {}, 1) == *chosen.env));
  }
  BOOST_TEST(shown(*machine, {"CUDA_VISIBLE_DEVICES=MIG-GPU-bb33/1/0"}) == "2");
  BOOST_TEST(shown(*machine, {"CUDA_VISIBLE_DEVICES=MIG-9"}) == "-1");
  check_refusal([&] { remaining_devices(*machine, {}, Settings{"CUDA_VISIBLE_DEVICES=MIG-9"}); }, "not_available");
}

BOOST_AUTO_TEST_CASE(each_machine_is_narrowed_alike) {
  const auto cluster = named("2xp5.48xlarge");
  BOOST_TEST(shown(*cluster, {"CUDA_VISIBLE_DEVICES=4,5,6"}, "2") == "4,5,12,13");
  check_refusal([&] { select_devices(*cluster, "12", {}); }, "not_available", "each machine");
}

BOOST_AUTO_TEST_CASE(torchelastic_with_one_visible_device) {
  const Selection chosen =
      select_devices(*named("8xT4"), "4", settings_in("TORCHELASTIC_RUN_ID=x CUDA_VISIBLE_DEVICES=5"));
  BOOST_TEST(join(chosen.ids, ",") == "0,1,2,3");
  BOOST_TEST(join(chosen.physical, ",") == "5");
}

BOOST_AUTO_TEST_SUITE_END()
