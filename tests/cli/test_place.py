"""The place command, and the forms of --on that need no reader."""

import json

import jsonschema
import pytest

GIB = 1 << 30


def saved(layouts, machines):
    return {"schema": "accelplan.topology/1", "layouts": layouts, "machines": machines}


def cards(result):
    return [d["accelerator"] for m in result["machines"] for d in result["layouts"][m["layout"]]["devices"]]


@pytest.mark.parametrize(
    ("name", "machines", "expected"),
    [
        ("ml.p5.48xlarge", 1, ["H100_SXM"] * 8),
        ("4xp5.48xlarge", 4, ["H100_SXM"] * 32),
        ("8xH100_SXM", 1, ["H100_SXM"] * 8),
        ("H100:8", 1, ["H100_SXM"] * 8),
        ("2:A100_SXM", 1, ["A100_SXM"] * 2),
        ("2 x RTX 4090 + RTX_3090", 1, ["RTX_4090", "RTX_4090", "RTX_3090"]),
        ("A100_SXM/1g.10gb+me+T4", 1, ["A100_SXM", "T4"]),
    ],
)
def test_names_are_read_and_survive_saving(cli, name, machines, expected):
    result = cli.json("topology", "--on", name)
    assert (len(result["machines"]), len(result["layouts"]), cards(result)) == (machines, 1, expected)
    assert cli.json("topology", "--on=-", stdin=json.dumps(result)) == result


@pytest.mark.parametrize(
    ("name", "pair", "expected"),
    [
        ("p5.48xlarge", (0, 7), ("NVL", 18, 370_800_000_000)),
        ("p3.16xlarge", (0, 3), ("NVL", 2, 40_000_000_000)),
        ("Standard_NC96ads_A100_v4", (1, 2), ("PCIE", None, 20_000_000_000)),
        ("2xRTX_3090", (0, 1), ("PCIE", None, 20_000_000_000)),
        ("8xMI300X", (2, 5), ("XGMI", None, 64_000_000_000)),
        ("trn1.32xlarge", (0, 12), ("NEURON", None, None)),
    ],
)
def test_a_name_brings_its_fabric(cli, name, pair, expected):
    links = {(k["a"], k["b"]): k for k in cli.json("topology", "--on", name)["layouts"][0]["links"]}
    assert tuple(links[pair][key] for key in ("type", "lanes", "bytes_per_s")) == expected


def test_slices_have_their_own_memory(cli):
    def device(name):
        return cli.json("topology", "--on", name)["layouts"][0]["devices"][0]

    assert device("A100_SXM_40GB/1g.5gb")["slices"] == [{"profile": "1g.5gb", "usable_bytes": 4864 << 20}]
    assert device("g6f.large")["usable_bytes"] == 2408 << 20
    assert device("g4-standard-6")["usable_bytes"] is None


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--on=p5.48xlarg"], "p5.48xlarge"),
        (["--on=A100"], "A100_SXM"),
        (["--on=0xT4"], "1 or more"),
        (["--on=999999999999xH100_SXM"], "at most"),
        (["--on=5000xT4"], "4,096"),
        (["--on=A100_SXM/9g.9gb"], "1g.10gb"),
        (["--on=p5.48xlarge+T4"], "only cards"),
        (["--on=missing.txt"], "missing.txt"),
        (["--on=2xp5.48xlarge", "--nodes=2"], "one machine"),
        (["--on=T4", "--device-memory=80"], "80GiB"),
        (["--on=4xT4", "--busy=4"], "4 devices"),
        (["--on=4xT4", "--require=GPU-x"], "GPU-x"),
        (["--on=4xT4", "--per-machine=2"], "2 to a machine"),
    ],
)
def test_mistakes_are_named(cli, arguments, words):
    assert words in cli.error("place", 1, *arguments)["message"]


@pytest.mark.parametrize(
    ("layout", "machine", "words"),
    [
        ({"devices": [{"acelerator": "T4"}]}, {}, "accelerator"),
        ({"devices": [{"accelerator": "T44"}]}, {}, "T4"),
        ({"devices": [{"memory_bytes": "8GiB", "usable_bytes": "9GiB"}]}, {}, "usable_bytes"),
        ({"devices": [{}, {}], "links": [{"a": 0, "b": 2, "type": "NVL"}]}, {}, '"b"'),
        ({"devices": [{}, {}]}, {"uuids": ["GPU-a"]}, "each of 2 devices"),
    ],
)
def test_a_faulty_saved_form_is_refused(cli, layout, machine, words):
    error = cli.error("topology", "--on", cli.write("t.json", saved([layout], [machine])))
    assert words in error["message"] and error["line"] == 1


def test_a_job_avoids_busy_and_full_devices(cli):
    layout = {"devices": [{"accelerator": "L4"}] * 4}
    machine = {"uuids": ["GPU-a", "GPU-b", "GPU-c", "GPU-d"], "used_bytes": [None, 20 * GIB, 0, 0]}
    path = cli.write("t.json", saved([layout], [machine]))
    result = cli.json("place", 2, "--on", path, "--busy=GPU-a", "--memory=10GiB")
    assert result["devices"] == [2, 3] and result["machines"][0]["uuids"] == ["GPU-c", "GPU-d"]
    done = cli.run("place", 3, "--on", path, "--busy=0", "--memory=10GiB")
    assert done.returncode == 1 and "2 free" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--on=2xT4", "--busy=0"], "not free"),
        (["--on=2xT4", "--memory=20GiB"], "20.00 GiB"),
        (["--on=A100_SXM/1g.10gb+T4"], "MIG"),
    ],
)
def test_a_required_device_that_cannot_serve_is_explained(cli, arguments, words):
    assert words in cli.json("place", 2, "--require=0", *arguments)["message"]


def test_a_job_on_a_mig_card_names_its_slice(cli):
    listing = "GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-a)\n"
    listing += "  MIG 3g.40gb Device 0: (UUID: MIG-b)\n  MIG 1g.10gb Device 1: (UUID: MIG-c)\n"
    done = cli.run("place", 1, "--on=-", "--memory=5GiB", stdin=listing)
    assert done.stdout == "Device: 0\nMIG slice: 1, 1g.10gb, MIG-c\n"


def test_the_saved_cluster_that_the_library_writes_follows_its_schema(cli, root):
    """tests/place holds the library's output to this sample."""
    schema = json.loads((root / "data/schemas/cluster.json").read_text())
    jsonschema.validate(json.loads((cli.samples / "topology/cluster.json").read_text()), schema)


def test_a_job_across_machines_fills_the_one_that_is_started(cli):
    result = cli.json("place", 12, "--on=p4d.24xlarge", "--nodes=3", "--busy=16-19")
    assert sorted(len(machine["devices"]) for machine in result["machines"]) == [4, 8]
    assert result["machines"][1]["indices"] == [4, 5, 6, 7]
    assert (result["limiting_link"]["type"], result["bottleneck_bytes_per_s"]) == ("NET", 50_000_000_000)
