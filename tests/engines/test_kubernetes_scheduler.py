"""The real kube-scheduler, with the extender of examples/ and its configuration."""

import re
import subprocess

import pytest
from kubernetes_servers import PROGRAMS, ROOT, ControlPlane
from staging import staged_environment

EXTENDER = ROOT / "examples/extender"
# The scheduler alone sees only counts, and favours the emptiest node: here, the one with the small cards.
NODES = {"small": ("NVIDIA-L4", 23034, "256"), "large": ("NVIDIA-H100-80GB-HBM3", 81559, "16")}


def node(name, product, mebibytes, cpus):
    labels = {"product": product, "count": "8", "memory": str(mebibytes)}
    resources = {"cpu": cpus, "memory": "1Ti", "pods": "110", "nvidia.com/gpu": "8"}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {f"nvidia.com/gpu.{key}": value for key, value in labels.items()}},
        "status": {
            "capacity": resources,
            "allocatable": resources,
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }


@pytest.fixture(scope="module")
def cluster(build, tmp_path_factory):
    folder, environment = tmp_path_factory.mktemp("scheduler"), staged_environment(build)
    subprocess.run(["go", "build", "-o", folder / "extender"], cwd=EXTENDER, env=environment, check=True)
    with (
        ControlPlane(folder).started() as plane,
        plane.running(folder / "extender", "-listen=127.0.0.1:0", env=environment),
    ):
        url = plane.wait_for("the extender", lambda: re.search(r"http://\S+", (folder / "extender.log").read_text()))
        config = (EXTENDER / "scheduler.yaml").read_text().replace("http://127.0.0.1:8888", url[0])
        config += f"clientConnection: {{kubeconfig: {plane.config}}}\nleaderElection: {{leaderElect: false}}\n"
        (folder / "scheduler.yaml").write_text(config)
        plane.create(*(node(name, *hardware) for name, hardware in NODES.items()))
        with plane.running(PROGRAMS / "kube-scheduler", "--config=scheduler.yaml", "--secure-port=0"):
            yield plane


def pod(spec, annotations=None):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "engine", "annotations": annotations}, "spec": spec}


def engine(gpus, affinity=None, **annotations):
    resources = {"limits": {"nvidia.com/gpu": gpus}, "requests": {"cpu": "8"}}
    spec = {"affinity": affinity, "containers": [{"name": "main", "image": "engine", "resources": resources}]}
    return pod(spec, {f"accelplan/{key}": value for key, value in annotations.items()})


IS_LARGE = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["large"]}]}
PREFERS_LARGE = {
    "nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": IS_LARGE}]}
}


@pytest.fixture
def schedule(cluster):
    def decision():
        (found,) = cluster.json("get", "pod", "engine")
        return found["status"].get("conditions") and (found["spec"].get("nodeName"), found["status"])

    def outcome(wanted):
        """The pod's node, if it gets one, and its status."""
        cluster.create(wanted)
        return cluster.wait_for("a decision", decision)

    yield outcome
    assert cluster.kubectl("delete", "pods", "--all", "--force").returncode == 0


def test_with_no_model_the_scheduler_takes_the_small_cards(schedule):
    assert schedule(engine(4))[0] == "small"


def test_a_70b_pod_is_bound_to_the_node_that_holds_it(schedule):
    assert schedule(engine(4, model="llama-3.1-70b", context="8k"))[0] == "large"


def test_a_pod_that_fits_nowhere_stays_pending_with_our_reason(schedule):
    name, status = schedule(engine(8, model="llama-3.1-405b", context="8k"))
    (condition,) = status["conditions"]
    assert (name, status["phase"], condition["reason"]) == (None, "Pending", "Unschedulable")
    assert condition["message"].count("accelplan: llama-3.1-405b does not fit (weights, ") == len(NODES)


def test_our_score_keeps_a_small_model_off_the_large_cards(schedule):
    assert schedule(engine(1, PREFERS_LARGE, model="llama-3.1-8b", context="4k"))[0] == "small"


def test_without_our_score_the_pod_gets_the_node_that_it_prefers(schedule):
    assert schedule(engine(1, PREFERS_LARGE))[0] == "large"


def test_a_launch_files_pod_goes_to_the_cards_of_its_plan(cli, cluster, schedule):
    plan = cli.write("plan.json", cli.json("plan", "llama-3.1-70b", "--on", "4xH100_SXM", "--context", "8k"))
    manifests = cli.run("launch", plan, "--for", "kubernetes").stdout
    template = cluster.json("create", "--dry-run=server", "-f-", stdin=manifests)[0]["spec"]["template"]
    template["spec"]["containers"][0]["resources"]["requests"] = {"cpu": "8"}
    assert schedule(pod(template["spec"]))[0] == "large"
