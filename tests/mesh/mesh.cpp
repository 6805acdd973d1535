#include "mesh/mesh.hpp"

#include <algorithm>
#include <map>
#include <random>

#include "base/file.hpp"
#include "base/text.hpp"
#include "mesh/rank_orders.hpp"
#include "mesh/saved.hpp"
#include "refusal.hpp"
#include "samples.hpp"

using namespace accelplan;

namespace {

using Ids = std::vector<int64_t>;

Mesh mesh_of(std::string_view text) { return {"", parse_axes(text)}; }

Ids groups_of(const Mesh &mesh, AxisSet set) {
  Ids ids(static_cast<size_t>(mesh.size()));
  mesh.write_groups(set, ids);
  return ids;
}

std::string groups_text(const Mesh &mesh, std::string_view axes = {}) {
  return join(groups_of(mesh, axes.empty() ? 0 : mesh.axes_named(axes)), " ");
}

Mesh random_mesh(std::mt19937_64 &random) {
  std::vector<Axis> axes(1 + random() % 5);
  for (Axis &axis : axes) axis.size = static_cast<int64_t>(1 + random() % 4);
  Ids ids(static_cast<size_t>(Mesh("", axes).size()));
  const auto step = static_cast<int64_t>(1 + random() % 3);
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = 7 + static_cast<int64_t>(i) * step;
  if (random() % 2 == 0) std::ranges::shuffle(ids, random);
  return {"random", axes, ids};
}

// By the definition: the devices that agree on every other axis.
std::map<Ids, Ids> groups_by_other_coordinates(const Mesh &mesh, AxisSet set) {
  std::map<Ids, Ids> groups;
  for (int64_t rank = 0; rank < mesh.size(); ++rank) {
    Ids others;
    int64_t rest = rank;
    for (size_t axis = mesh.axes().size(); axis-- > 0; rest /= mesh.axes()[axis].size) {
      if ((set >> axis & 1) == 0) others.insert(others.begin(), rest % mesh.axes()[axis].size);
    }
    groups[others].push_back(mesh.id_at(rank));
  }
  return groups;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(meshes)

BOOST_AUTO_TEST_CASE(megatron_rank_generator) {
  const Document document = Document::from_json(read_file(sample_path("conformance/rank_groups.json")), "groups");
  BOOST_TEST(document.root()["cases"].size() == 30);
  for (const Node row : document.root()["cases"]) {
    std::vector<Axis> sizes;
    for (const Node size : row["sizes"]) sizes.push_back({std::string(size.key()), size.integer()});
    const auto make = [&] { return Mesh("", megatron_axes(sizes, row["order"].text()), row["rank_offset"].integer()); };
    if (row["error"]) {
      BOOST_CHECK_THROW(make(), Error);
      continue;
    }
    const Mesh mesh = make();
    for (const Node groups : row["groups"]) {
      Ids want;
      for (const Node group : groups) {
        BOOST_TEST_REQUIRE(group.size() == mesh.group_size(mesh.axes_named(groups.key())));
        for (const Node id : group) want.push_back(id.integer());
      }
      BOOST_TEST(groups_text(mesh, groups.key()) == join(want, " "), row["name"].text() << " " << groups.key());
    }
  }
}

BOOST_AUTO_TEST_CASE(vllm_puts_replicas_outermost) {
  const Mesh mesh("", arrange_axes(parse_axes("tp=2,dp=2,pp=2"), "vllm"));
  BOOST_TEST(groups_text(mesh, "pp") == "0 2 1 3 4 6 5 7");
  BOOST_TEST(groups_text(mesh, "dp-pcp-tp") == "0 1 4 5 2 3 6 7");
  check_refusal([] { arrange_axes(parse_axes("ep=2"), "vllm"); }, "unknown_axis", "ep");
}

BOOST_AUTO_TEST_CASE(groups_partition_the_mesh) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 200; ++round) {
    const Mesh mesh = random_mesh(random);
    const auto set = static_cast<AxisSet>(random() % (1U << mesh.axes().size()));
    Ids all;
    bool agrees = true;
    for (const auto &[others, group] : groups_by_other_coordinates(mesh, set)) {
      for (size_t index = 0; index < group.size(); ++index) {
        const int64_t rank = mesh.rank_of(group[index]);
        Ids own(group.size());
        mesh.write_group(set, rank, own);
        agrees = agrees && own == group && mesh.index_in_group(set, rank) == static_cast<int64_t>(index);
      }
      all.insert(all.end(), group.begin(), group.end());
    }
    BOOST_TEST_REQUIRE((agrees && all == groups_of(mesh, set)), mesh_text(mesh) << " along " << set);
    BOOST_TEST_REQUIRE((mesh_from_json(mesh_json(mesh), "saved") == mesh));
  }
}

BOOST_AUTO_TEST_CASE(submeshes_and_flattening) {
  const Mesh mesh = mesh_of("dp=2,cp=2,tp=2");
  BOOST_TEST(groups_text(mesh.submesh("dp-tp", 6)) == "2 3 6 7");
  BOOST_TEST((mesh.flattened("dp-cp", "") == mesh_of("dp_cp=4,tp=2")));
  const Mesh apart = mesh.flattened("dp-tp", "shard");
  BOOST_TEST(groups_text(apart) == "0 2 1 3 4 6 5 7");
  BOOST_TEST(groups_text(apart, "shard") == groups_text(mesh, "dp-tp"));
  check_refusal([&] { mesh.submesh("tp-dp", 0); }, "axis_order");
  check_refusal([&] { mesh.submesh("tp", 8); }, "not_in_mesh");
  check_refusal([&] { mesh.flattened("dp-cp", "tp"); }, "duplicate");
  for (const char *axes : {"", "pp", "dp-", "dp--tp"}) check_refusal([&] { mesh.axes_named(axes); }, "unknown_axis");
}

BOOST_AUTO_TEST_CASE(refusals) {
  const std::string_view texts[][2] = {{"tp=2,tp=4", "duplicate"},
                                       {"d1=2,3", "duplicate"},
                                       {"tp=0", "bad_shape"},
                                       {"tp=-2", "bad_shape"},
                                       {"a=4096,b=1025", "too_large"},
                                       {"a=4294967296,b=4294967296", "too_large"},
                                       {"", "syntax"},
                                       {"tp", "syntax"},
                                       {"=2", "syntax"},
                                       {"a-b=2", "syntax"},
                                       {"dp=2 tp=4", "syntax"},
                                       {"tp=2.5", "syntax"}};
  for (const auto &row : texts) check_refusal([&] { mesh_of(row[0]); }, row[1]);
  check_refusal([] { Mesh("", std::vector<Axis>(33)); }, "too_large");
  check_refusal([] { Mesh("", {{"x", 3}}, Ids{0, 1}); }, "bad_shape");
  check_refusal([] { Mesh("", {{"x", 3}}, Ids{4, 1, 4}); }, "duplicate", "4");
  check_refusal([] { Mesh("", {{"x", 2}}, Ids{0, -1}); }, "bad_id");
  check_refusal([] { Mesh("", {{"x", 2}}, INT64_MAX); }, "bad_id");
}

BOOST_AUTO_TEST_CASE(extremes) {
  BOOST_TEST((mesh_of("[2, 4]") == mesh_of("2x4") && mesh_of("2x4") == mesh_of("d0=2, d1=4")));
  BOOST_TEST(groups_text(Mesh("", {{"x", 2}}, Ids{INT64_MAX, 0})) == "9223372036854775807 0");
  std::vector<Axis> most(32);
  most.front().size = most.back().size = 2;
  BOOST_TEST(groups_text(Mesh("", most).flattened("d0-d31", "")) == "0 1 2 3");
  const Mesh empty("", {});
  BOOST_TEST((empty.size() == 0 && !empty.find_rank(0) && mesh_from_json(mesh_json(empty), "saved") == empty));
}

BOOST_AUTO_TEST_CASE(a_saved_mesh_names_the_line_at_fault) {
  const std::string_view rows[][2] = {
      {R"("shape": [3], "devices": [0, 1])", "bad_shape"},
      {R"("shape": [2], "links": [{"source": 0, "target": 2}])", "not_in_mesh"},
      {R"("shape": [2], "machines": [{"id": 0, "devices": [{"id": 0, "local_id": 0, "clock_ghz": -2}]}])",
       "bad_record"},
  };
  for (const auto &row : rows) {
    const std::string text = format("{{\"schema\": \"accelplan.mesh/1\",\r\n{}}}", row[0]);
    check_refusal([&] { mesh_from_json(text, "m.json"); }, row[1], "m.json:2");
  }
}

BOOST_AUTO_TEST_SUITE_END()
