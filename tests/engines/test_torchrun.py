"""The shell script under the real torchrun, with gloo in place of NCCL."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from launching import AWKWARD_TEXTS, Recorder, mesh_sizes, save_cluster, save_plan
from private_network import private_network

WORKER = Path(__file__).with_name("mesh_worker.py")


@pytest.fixture
def recorder(cli, root):
    recorder = Recorder(cli.folder)
    recorder.use_real(root / ".tools/oracle/bin/torchrun")
    return recorder


@pytest.mark.parametrize("axes", [["--tp=2", "--pp=2", "--dp=1"], ["--tp=2", "--pp=1", "--dp=2"]])
def test_two_machines_build_the_planned_mesh(cli, recorder, axes):
    # As text, node66 sorts before node7.
    cluster = save_cluster(cli, "node7", "node66")
    hardware = [f"--on={cluster}", "--devices=1,3"]
    plan = cli.json("plan", "llama-3.2-1b", *hardware, "--train=full", "--engine=megatron", *axes)
    cli.write("plan.json", plan)
    sizes = mesh_sizes(plan)
    flags = ["--head-address=127.0.0.1", "--network-interface=lo", "--", WORKER, json.dumps(sizes)]
    script = cli.write("launch.sh", cli.json("launch", "plan.json", *flags)["text"])
    with private_network() as inside:
        machines = [
            subprocess.Popen([*inside, "timeout", "280", "bash", script, name], env=recorder.env | {"MACHINE": name})
            for name in ("node66", "node7")
        ]
        assert [machine.wait() for machine in machines] == [0, 0]

    reports = sorted(recorder.take(), key=lambda report: report["rank"])
    places = [
        [[each[key] for key in ("machine", "index", "stage")] for each in side] for side in (reports, plan["ranks"])
    ]
    assert places[0] == places[1] and len(reports) == 4
    spec = ",".join(f"{axis}={size}" for axis, size in sizes.items())
    ours = cli.json("mesh", spec, *(f"--groups={axis}" for axis in sizes))["groups"]
    for axis, groups in ours.items():
        assert {tuple(report["groups"][axis]) for report in reports} == set(map(tuple, groups))


@pytest.mark.parametrize("command", [["record"], ["train.py"], ["-m", "train"]], ids=lambda words: words[0])
def test_a_worker_gets_its_arguments_and_settings(cli, recorder, command):
    path = save_plan(cli, "llama-3.2-1b", "--on=H100_SXM", "--train=full", "--engine=deepspeed")
    settings = json.loads(path.read_text())["training"]["settings"]
    cli.write("train.py", (cli.folder / "bin/record").read_text())
    # torchrun has several flags of its own that start like the first two.
    given = ["--log", "--r", "--", *AWKWARD_TEXTS]
    script = cli.write("launch.sh", cli.json("launch", "plan.json", "--", *command, *given)["text"])
    with private_network() as inside:
        [started] = recorder.run(*inside, "bash", script, PYTHON_EXEC=sys.executable)
    assert started["argv"][1 : 1 + len(given)] == given
    assert started["files"] == {settings["file_name"]: settings["file_text"]}
