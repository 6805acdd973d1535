import json

import pytest


def test_groups(cli):
    mesh = cli.json("mesh", "dp=2,tp=2", "--groups=dp", "--groups=tp-dp", "--groups=dp", "--ids=4,5, 1,0")
    assert (mesh["names"], mesh["shape"], mesh["devices"]) == (["dp", "tp"], [2, 2], [4, 5, 1, 0])
    assert mesh["groups"] == {"dp": [[4, 1], [5, 0]], "tp-dp": [[4, 5, 1, 0]]}


def test_a_bound_mesh_reads_back_as_windows_saves_it(cli):
    mesh = cli.json("mesh", "2x8", "--name=训练", "--on=p5.48xlarge", "--nodes=2")
    assert (len(mesh["machines"]), len(mesh["links"])) == (2, 2 * 8 * 7)
    cli.write("m.json", "\ufeff" + json.dumps(mesh, indent=1, ensure_ascii=False).replace("\n", "\r\n"))
    assert cli.json("mesh", "m.json") == mesh


def test_a_topology_keeps_its_meshes_when_resized_or_merged(cli):
    saved = cli.json("topology", "--on=4xT4")
    cli.write("t.json", {**saved, "meshes": [{"name": "pair", "shape": [2], "devices": [3, 1]}]})
    for more in ([], ["--nodes=2"], ["--device-memory=8GiB"], ["--on=4xT4"]):
        assert [mesh["devices"] for mesh in cli.json("topology", "--on=t.json", *more)["meshes"]] == [[3, 1]]
    assert cli.json("mesh", "pair", "--on=t.json")["devices"] == [3, 1]
    assert "did you mean pair" in cli.error("mesh", "pairs", "--on=t.json")["message"]
    cli.write("other.json", {**saved, "machines": [{"name": "other", "layout": 0}]})
    assert cli.error("topology", "--on=other.json", "--on=t.json")["reason"] == "renumbered"


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["tp=2", "--groups=dp"], '"dp"'),
        (["tp=2", "--ids=0"], "1 ids"),
        (["tp=2", "--ids="], "--ids"),
        (["tp=2", "--ids=0-1"], "--ids"),
        (["tp=16", "--on=8xT4"], "only 8 devices"),
        (["tp=2", "--nodes=2"], "--on"),
        (["tp=2,pp=2", "--order=tp-dp"], "leaves it out"),
        (["2x2", "--order=vllm"], "named axes"),
        (["2x2", "--order=megatron"], "named axes"),
        (["missing.json"], "missing.json"),
    ],
)
def test_refusals(cli, arguments, words):
    assert words in cli.error("mesh", *arguments)["message"]
    assert cli.run("mesh", *arguments).stdout == ""


def test_new_ids_do_not_drop_records(cli):
    bound = cli.json("mesh", "tp=2", "--on=4xT4")
    for saved in (bound, {**bound, "links": []}, {**bound, "machines": []}):
        assert "machines and links" in cli.error("mesh", cli.write("m.json", saved), "--ids=3,2")["message"]
    assert cli.json("mesh", "m.json", "--ids=3,2", "--on=4xT4") == cli.json("mesh", "tp=2", "--ids=3,2", "--on=4xT4")
    assert cli.json("mesh", cli.write("m.json", cli.json("mesh", "tp=2")), "--ids=3,2")["devices"] == [3, 2]


@pytest.mark.parametrize("name", ["M.JSON", "m.json.txt", "saved"])
def test_a_saved_mesh_under_any_name(cli, name):
    mesh = cli.json("mesh", "dp=2,tp=2")
    cli.write(name, mesh)
    assert cli.json("mesh", name) == mesh
