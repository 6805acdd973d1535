"""The real kube-apiserver and kube-scheduler, with the extender and the webhook of examples/."""

import base64
import json
import os
import re
import shlex
import shutil
import subprocess

import pytest
from kubernetes_servers import PROGRAMS, ROOT, ControlPlane
from staging import staged_environment

EXTENDER, WEBHOOK = ROOT / "examples/extender", ROOT / "examples/admission"
# The scheduler alone sees only counts, and favours the emptiest node: here, the one with the small cards.
NODES = {"small": ("NVIDIA-L4", 23034, "256"), "large": ("NVIDIA-H100-80GB-HBM3", 81559, "16")}
LARGE, SMALL = "vllm serve meta-llama/Llama-3.1-70B-Instruct", "vllm serve meta-llama/Llama-3.1-8B-Instruct"
ON_L4 = {"nodeSelector": {"nvidia.com/gpu.product": "NVIDIA-L4"}}


def an(api, kind, name, **rest):
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name}, **rest}


def node(name, product=None, mebibytes=0, cpus="16"):
    labels = {"product": product, "count": "8", "memory": str(mebibytes)} if product else {}
    resources = {"cpu": cpus, "memory": "1Ti", "pods": "110", **({"nvidia.com/gpu": "8"} if product else {})}
    status = {"capacity": resources, "allocatable": resources, "conditions": [{"type": "Ready", "status": "True"}]}
    made = an("v1", "Node", name, status=status)
    made["metadata"]["labels"] = {f"nvidia.com/gpu.{key}": value for key, value in labels.items()}
    return made


def dra_node(name, product, memory):
    devices = [
        {
            "name": f"gpu-{index}",
            "attributes": {"productName": {"string": product}, "uuid": {"string": f"GPU-{name}-{index}"}},
            "capacity": {"memory": {"value": memory}},
        }
        for index in range(4)
    ]
    pool = {"name": name, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": "gpu.nvidia.com", "nodeName": name, "pool": pool, "devices": devices}
    return node(name), an("resource.k8s.io/v1", "ResourceSlice", name, spec=spec)


def claim_spec(count):
    return {
        "devices": {"requests": [{"name": "gpus", "exactly": {"deviceClassName": "gpu.nvidia.com", "count": count}}]}
    }


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("scheduler")).started() as plane:
        plane.create(*(node(name, *hardware) for name, hardware in NODES.items()))
        plane.create(*dra_node("dra-small", "NVIDIA L4", "23034Mi"), *dra_node("dra-large", "NVIDIA H200", "143771Mi"))
        plane.create(an("resource.k8s.io/v1", "DeviceClass", "gpu.nvidia.com", spec={}))
        yield plane


def address_of(plane, log):
    return plane.wait_for(log, lambda: re.search(r"listening on (\S+)", (plane.folder / log).read_text()))[1]


def pod(gpus, command="sleep 9", annotations=None, **spec):
    container = {"name": "main", "image": "engine", "command": shlex.split(command)}
    container["resources"] = {"limits": {"nvidia.com/gpu": gpus}, "requests": {"cpu": "8"}}
    made = an("v1", "Pod", "engine", spec={"containers": [container], **spec})
    made["metadata"]["annotations"] = {f"accelplan/{key}": value for key, value in (annotations or {}).items()}
    return made


def dra_pod(command, **claim):
    made = pod(0, command, resourceClaims=[{"name": "gpus", **claim}])
    made["spec"]["containers"][0]["resources"] = {"claims": [{"name": "gpus"}]}
    return made


def mended(message):
    return re.search(r": (vllm serve .*?)(\. |, \d+ |$)", message.strip())[1]


IS_LARGE = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["large"]}]}
PREFERS_LARGE = {
    "nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": IS_LARGE}]}
}


class TestExtender:
    @pytest.fixture(scope="class")
    @classmethod
    def scheduler(cls, plane, build):
        folder, environment = plane.folder, staged_environment(build)
        for command in (["vet"], ["test", "-count=1"], ["build", "-o", folder / "extender"]):
            subprocess.run(["go", *command, "."], cwd=EXTENDER, env=environment, check=True)
        with plane.running(folder / "extender", "-listen=127.0.0.1:0", f"-kubeconfig={plane.config}", env=environment):
            config = (EXTENDER / "scheduler.yaml").read_text()
            config = config.replace("http://127.0.0.1:8888", address_of(plane, "extender.log"))
            config += f"clientConnection: {{kubeconfig: {plane.config}}}\nleaderElection: {{leaderElect: false}}\n"
            (folder / "scheduler.yaml").write_text(config)
            with plane.running(PROGRAMS / "kube-scheduler", "--config=scheduler.yaml", "--secure-port=0"):
                yield plane

    @pytest.fixture
    def schedule(self, scheduler):
        def decision():
            (found,) = scheduler.json("get", "pod", "engine")
            conditions = found["status"].get("conditions")
            return found["spec"].get("nodeName") or (conditions and conditions[0].get("message"))

        def outcome(wanted):
            """The pod's node, or why it has none."""
            scheduler.create(wanted)
            try:
                return scheduler.wait_for("a decision", decision)
            finally:
                assert scheduler.kubectl("delete", "pod", "engine", "--force").returncode == 0

        return outcome

    def test_with_no_engine_the_scheduler_chooses_alone(self, schedule):
        assert [schedule(pod(4)), schedule(pod(1, affinity=PREFERS_LARGE))] == ["small", "large"]

    def test_a_70b_pod_with_four_gpus_and_no_tensor_parallel_flag(self, schedule):
        reasons = schedule(pod(4, LARGE))
        assert reasons.count("accelplan: llama-3.1-70b does not fit") == len(NODES)
        assert f"{LARGE} --tensor-parallel-size 4" in reasons
        assert schedule(pod(4, f"{LARGE} --tensor-parallel-size 4")) == "large"

    def test_an_8b_pod_on_an_l4_with_the_models_own_context(self, schedule):
        command = mended(schedule(pod(1, SMALL, **ON_L4)))
        assert "--max-model-len" in command
        assert schedule(pod(1, command, **ON_L4)) == "small"

    def test_annotations_stand_in_for_a_command_that_cannot_be_read(self, schedule):
        assert schedule(pod(4, "./start", {"model": "llama-3.1-70b", "context": "8k"})) == "large"

    def test_our_score_keeps_a_small_model_off_the_large_cards(self, schedule):
        assert schedule(pod(1, f"{SMALL} --max-model-len 4096", affinity=PREFERS_LARGE)) == "small"

    def test_a_pod_that_claims_its_gpus_by_dra(self, scheduler, schedule):
        scheduler.create(an("resource.k8s.io/v1", "ResourceClaim", "two", spec=claim_spec(2)))
        assert "accelplan: llama-3.1-70b does not fit" in schedule(dra_pod(LARGE, resourceClaimName="two"))
        assert schedule(dra_pod(f"{LARGE} -tp 2", resourceClaimName="two")) == "dra-large"

    def test_a_node_that_joins_and_leaves(self, scheduler, schedule):
        wanted = pod(8, "vllm serve meta-llama/Llama-3.1-405B-Instruct -tp 8 --max-model-len 8192")
        assert "does not fit" in schedule(wanted)
        scheduler.create(node("huge", "NVIDIA-H200", 143771))
        scheduler.wait_for("the new node", lambda: schedule(wanted) == "huge")
        scheduler.kubectl("delete", "node", "huge")
        scheduler.wait_for("its going", lambda: "does not fit" in schedule(wanted))

    def test_a_launch_files_pod_goes_to_the_cards_of_its_plan(self, cli, scheduler, schedule):
        plan = cli.write("plan.json", cli.json("plan", "llama-3.1-70b", "--on", "4xH100_SXM", "--context", "8k"))
        manifests = cli.run("launch", plan, "--for", "kubernetes").stdout
        spec = scheduler.json("create", "--dry-run=server", "-f-", stdin=manifests)[0]["spec"]["template"]["spec"]
        spec["containers"][0]["resources"]["requests"] = {"cpu": "8"}
        assert schedule(an("v1", "Pod", "engine", spec=spec)) == "large"


def deployment(template, replicas=1):
    labels = {"app": "chat"}
    template = {
        "metadata": {"labels": labels, "annotations": template["metadata"]["annotations"]},
        "spec": template["spec"],
    }
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return an("apps/v1", "Deployment", "chat", spec=spec)


class TestWebhook:
    @pytest.fixture(scope="class")
    @classmethod
    def submit(cls, plane):
        def submit(workload, verb="create"):
            """Whether it is admitted, and what kubectl says."""
            done = plane.kubectl(verb, "--dry-run=server", "-f-", stdin=json.dumps(workload))
            return done.returncode == 0, done.stderr

        folder = plane.folder
        shutil.copytree(WEBHOOK, folder / "webhook", ignore=shutil.ignore_patterns("target"))
        subprocess.run(["mvn", "-B", "-q", "package"], cwd=folder / "webhook", check=True)
        # The README's steps for a certificate.
        steps = re.search(r"```sh\n(openssl.*?)```", (WEBHOOK / "README.md").read_text(), re.DOTALL)[1]
        environment = {**os.environ, "KUBECONFIG": str(plane.config), "KEYSTORE_PASSWORD": "for-this-test"}
        subprocess.run(["bash", "-ec", steps], cwd=folder, env=environment, check=True, capture_output=True)
        plane.create(deployment(pod(4, LARGE)))
        java = ["java", "-XX:TieredStopAtLevel=1", "-jar", "webhook/target/admission.jar"]
        with plane.running(*java, "webhook.p12", "127.0.0.1", "0", env=environment):
            config = (WEBHOOK / "webhook.yaml").read_text()
            config = config.replace("https://127.0.0.1:8443", address_of(plane, "java.log"))
            config = config.replace("CA_BUNDLE", base64.b64encode((folder / "webhook.crt").read_bytes()).decode())
            # So that no test passes for want of an answer.
            plane.json("create", "-f-", stdin=config.replace("Ignore", "Fail\n    timeoutSeconds: 30"))
            plane.wait_for("the webhook", lambda: "denied" in submit(pod(4, LARGE))[1])
            yield submit
            plane.kubectl("delete", "validatingwebhookconfiguration", "accelplan")

    @pytest.mark.parametrize("wrap", [lambda pod: pod, deployment], ids=["pod", "deployment"])
    @pytest.mark.parametrize(
        ("gpus", "command", "where", "flag"),
        [(4, LARGE, {}, "--tensor-parallel-size"), (1, SMALL, ON_L4, "--max-model-len")],
    )
    def test_it_is_turned_away_and_then_admitted_as_mended(self, submit, wrap, gpus, command, where, flag):
        def named(command):
            return {**wrap(pod(gpus, command, **where)), "metadata": {"name": "other"}}

        admitted, message = submit(named(command))
        assert (admitted, "it fits no node" in message, flag in mended(message)) == (False, True, True), message
        assert submit(named(mended(message))) == (True, "")

    def test_only_the_nodes_that_it_may_go_to_count(self, submit):
        rule = {"key": "nvidia.com/gpu.product", "operator": "In", "values": ["NVIDIA-L4"]}
        required = {
            "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}
        }
        assert [submit(pod(1, SMALL, affinity=each))[0] for each in (None, {"nodeAffinity": required})] == [True, False]

    def test_a_claim_template_gives_the_count(self, plane, submit):
        plane.create(an("resource.k8s.io/v1", "ResourceClaimTemplate", "one", spec={"spec": claim_spec(1)}))
        verdicts = [
            submit(dra_pod(command, resourceClaimTemplateName="one"))[0] for command in (SMALL, f"{SMALL} -tp 2")
        ]
        assert verdicts == [True, False]

    @pytest.mark.parametrize(
        ("wanted", "warning"),
        [
            (pod(1), ""),
            (pod(1, "vllm serve /models/ours"), "not judged"),
            (pod(16, f"{LARGE} -tp 16"), "no node that it may go to has 16 devices"),
            (dra_pod(LARGE, resourceClaimName="missing"), "not judged"),
            (
                pod(1, f"{SMALL} --load-format sharded_state --mamba-block-size 8 --hf-overrides x", **ON_L4),
                "too close",
            ),
        ],
    )
    def test_what_it_cannot_judge_is_let_through(self, submit, wanted, warning):
        admitted, message = submit(wanted)
        assert (admitted, warning in message, bool(message)) == (True, True, bool(warning)), message

    def test_annotations_override_the_command(self, submit):
        own = "vllm serve /models/ours"
        assert not submit(pod(1, own, {"model": "llama-3.1-8b"}, **ON_L4))[0]
        assert submit(pod(1, own, {"model": "llama-3.1-8b", "context": "4k"}, **ON_L4)) == (True, "")
        assert "may not set" in submit(pod(4, LARGE, {"device-memory": "1TiB"}))[1]

    def test_an_older_deployment_can_be_scaled_but_not_made_worse(self, submit):
        assert submit(deployment(pod(4, LARGE), replicas=0), "replace")[0]
        assert not submit(deployment(pod(2, LARGE)), "replace")[0]
