"""accelplan check on people's files."""

import json
import shlex
import shutil
import textwrap

import pytest
import yaml


def jobs_in(cli, name, text, *flags):
    cli.write(name, textwrap.dedent(text) if isinstance(text, str) else text)
    return cli.json("check", "--list", name, *flags)["jobs"]


def pod(container, **spec):
    return {"kind": "Pod", "spec": {"containers": [container], **spec}}


def gpus(count):
    return {"limits": {"nvidia.com/gpu": count}}


@pytest.mark.parametrize(
    ("name", "line", "version", "devices", "card", "options"),
    [
        ("deployment.yaml", 13, "0.30.0", 1, "L4", {"tp": "1"}),
        ("serve.sbatch", 6, None, 4, "H100_SXM", {"tp": "2", "context": "16384"}),
        ("compose.yaml", 4, "1.0.1", 2, None, {"tp": "2", "context": "8192"}),
        ("Dockerfile", 5, "0.30.0", None, None, {"context": "8192"}),
        ("chat.service", 3, None, 2, None, {"tp": "2", "env": "CUDA_VISIBLE_DEVICES=0,1"}),
        ("runbook.md", 6, "0.30.0", 2, None, {"tp": "2"}),
        ("engine.yaml", 1, None, None, None, {"tp": "2", "context": "8192", "eager": "true"}),
        ("values.yaml", 6, "0.30.0", 2, None, {"tp": "2", "context": "8192"}),
    ],
)
def test_each_kind_of_file_is_read_by_its_name_or_its_content(cli, name, line, version, devices, card, options):
    path = cli.samples / "check" / name
    text = path.read_text()
    windows = cli.write(name, text.replace("\n", "\r\n").encode("utf-16"))
    for arguments, stdin in (([path], ""), (["-"], text), ([windows], "")):
        (job,) = cli.json("check", "--list", *arguments, stdin=stdin)["jobs"]
        assert (job["line"], job["version"], job["devices"], job["accelerator"]) == (line, version, devices, card)
        assert job["options"] == options and job["model"] and not job["unread"]


@pytest.mark.parametrize(
    ("flags", "devices"),
    [
        ("--gpus all", None),
        ("--gpus=2 -it", 2),
        ("--gpus '\"device=1,3,5\"' --rm", 3),
        ("--device nvidia.com/gpu=0 -v a:b", 1),
        ("--gpus all -e CUDA_VISIBLE_DEVICES=0,1 $MORE", 2),
        ("--runtime nvidia --env NVIDIA_VISIBLE_DEVICES=4", 1),
    ],
)
def test_docker_run_gives_its_devices(cli, flags, devices):
    (job,) = jobs_in(cli, "a.sh", f"sudo docker run {flags} docker.io/vllm/vllm-openai:v0.19.1-cu130 --model m")
    assert (job["model"], job["devices"], job["version"]) == ("m", devices, "0.19.1")


def test_too_few_devices_is_a_no_with_no_other_argument(cli):
    cli.write("pod.json", pod({"image": "vllm/vllm-openai", "args": ["/m", "-tp", "4"], "resources": gpus(1)}))
    done = cli.run("check", "pod.json")
    assert (done.returncode, done.stdout) == (
        1,
        "pod.json:1: error: it asks for 1 device, but tp 4 x pp 1 x dp 1 needs 4\n",
    )
    (job,) = cli.json("check", "pod.json", "--on=p5.48xlarge", "--model=llama-3.1-8b")["jobs"]
    assert not job["fits"] and job["plan"]["reasons"][0]["code"] == "devices" and "-tp" not in job["fixed"]


def test_idle_devices_are_named_and_still_fit(cli):
    result = cli.json("check", cli.samples / "check/serve.sbatch")
    assert result["fits"] and [each["code"] for each in result["jobs"][0]["findings"]] == ["idle_devices"]


def test_a_manifest_is_planned_on_its_own_card_and_release_and_mended(cli):
    (job,) = cli.json("check", cli.samples / "check/deployment.yaml", env={"CUDA_VISIBLE_DEVICES": "5"})["jobs"]
    assert not job["fits"] and job["plan"]["engine"]["version"] == "0.30.0"
    assert job["plan"]["reasons"][0]["code"] == "kv_cache"
    assert cli.json("check", "--on=L4", "--engine=vllm@0.30.0", "--", *shlex.split(job["fixed"]))["fits"]
    assert cli.json("check", cli.samples / "check/deployment.yaml", "--on=H100")["fits"]


def test_the_pods_of_one_group_are_one_job(cli):
    command = ["sh", "-c", "sglang serve m --tp 16 --nnodes $(LWS_GROUP_SIZE) --node-rank $$RANK"]
    term = {
        "matchExpressions": [{"key": "node.kubernetes.io/instance-type", "operator": "In", "values": ["p5.48xlarge"]}]
    }
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    template = pod({"command": command, "resources": gpus("8")}, affinity=affinity)
    group = {"size": 2, "leaderTemplate": template, "workerTemplate": template}
    text = yaml.safe_dump_all([{"kind": "LeaderWorkerSet", "spec": {"leaderWorkerTemplate": group}}] * 2)
    for job in (jobs := jobs_in(cli, "a.yaml", text)):
        assert (job["devices"], job["accelerator"], job["options"]) == (16, "H100_SXM", {"tp": "16", "nodes": "2"})
    assert len(jobs) == 2


def test_a_ray_cluster_may_have_devices_that_the_pod_lacks(cli):
    command = ["bash", "-c", "ray start --head; vllm serve m -tp 8 -pp 2"]
    assert jobs_in(cli, "a.json", pod({"command": command, "resources": gpus(8)}))[0]["findings"] == []


@pytest.mark.parametrize(
    ("text", "devices"),
    [
        ("resources: {accelerators: 'L4:2'}\nenvs: {M: m}\nrun: vllm serve $M -tp $SKYPILOT_NUM_GPUS_PER_NODE", 2),
        ("spec: {engine: VLLM, url: m, args: ['-tp=2'], resourceProfile: 'L4:2'}", 2),
        ("spec: {model: {uri: m}, parallelism: {tensor: 2}}", None),
        (
            "modelArtifacts: {name: m}\ndecode: {parallelism: {tensor: 2}, containers: [{modelCommand: vllmServe}]}",
            None,
        ),
        ("model: {modelFormat: {name: huggingface}, storageUri: m, args: [--tensor_parallel_size=2]}", None),
        ("config: |\n  model_loading_config: {model_source: m}\n  engine_kwargs: {tensor_parallel_size: 2}\n", None),
        ("kind: ConfigMap\nmetadata: {name: vllm serve x -tp 8}\ndata:\n  a: |\n    vllm serve m -tp 2\n", None),
    ],
)
def test_charts_and_operators_are_read(cli, text, devices):
    (job,) = jobs_in(cli, "a.yaml", text)
    assert (job["model"], job["options"], job["devices"]) == ("m", {"tp": "2"}, devices)


def test_a_finding_has_the_line_of_its_command_in_a_block(cli):
    (job,) = jobs_in(cli, "a.yaml", "name: a\nrun: |\n  echo hello\n\n  vllm serve m \\\n    -tp 2\n")
    assert job["line"] == 5


def test_files_beside_it_are_read_but_never_for_a_buffer(cli):
    cli.write("site/engine.yaml", "model: other\ntensor-parallel-size: 2\nmax-model-len: 4096\n")
    cli.write("site/.env", "MODEL='m'\n")
    text = "services:\n  a:\n    image: vllm/vllm-openai\n    command: $MODEL --config /etc/engine.yaml -tp 4\n"
    (job,) = jobs_in(cli, "site/compose.yaml", text)
    assert (job["model"], job["options"], job["unread"]) == ("m", {"tp": "4", "context": "4096"}, [])
    cli.write("engine.yaml", "max-model-len: 1")
    (job,) = cli.json("check", "--list", "-", stdin=text)["jobs"]
    assert (job["model"], job["unread"]) == (None, ["--config"])


START = "CMD vllm serve ${M:-other} -tp ${T:-1}\n"
SERVICE = "services:\n  a:\n    image: vllm/vllm-openai\n"
IN_SHELL = "    entrypoint: [sh, -c, 'vllm serve $${M:-other} -tp $${T:-1}']\n"
POD = "kind: Pod\nspec:\n  containers:\n  - command: [sh, -c, 'vllm serve ${M:-other} -tp ${T:-1}']\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Dockerfile", "FROM a\nENV M=m T=2\nRUN python3 - <<'EOF'\nfrom os import path\nEOF\n" + START),
        ("Dockerfile", "FROM a AS base\nENV M=m T=2\nFROM base AS dev\nENV T=4\nFROM base\n" + START),
        ("Dockerfile", "ARG N=m\nFROM a\nENV T=4\nFROM b\nARG N\nENV M=$N T=${T:-2}\n" + START),
        ("a.service", "[Service]\nEnvironmentFile=site.env\nEnvironment=T=1\nExecStart=vllm serve $ARGS -tp $T"),
        ("compose.yaml", SERVICE + IN_SHELL + "    environment: [M, T]"),
        ("compose.yaml", SERVICE + IN_SHELL + "    environment: {M: , T: }"),
        ("compose.yaml", SERVICE + IN_SHELL + "    env_file: [{path: .env, required: false}]"),
        ("compose.yaml", SERVICE + "    command: --config /etc/a.yaml\n    volumes: ['./prod/b.yaml:/etc/a.yaml:ro']"),
        ("compose.yaml", SERVICE + "  b: {extends: {service: a}, command: m -tp 2}"),
        ("compose.yaml", "services:\n  b: {extends: {file: base.yaml, service: a}, environment: [M=m, T=2]}"),
        ("a.sh", "docker run -v $PWD/prod/b.yaml:/a.yaml -v ./prod:/etc vllm/vllm-openai --config /etc/b.yaml"),
        (
            "pod.yaml",
            POD + "    envFrom: [{configMapRef: {name: c}}]\n---\n"
            "kind: ConfigMap\nmetadata: {name: c}\ndata: {M: m, T: '2'}",
        ),
    ],
)
def test_settings_are_followed_to_where_they_come_from(cli, name, text):
    cli.write(".env", "M=m\n  T=2 # both cards\n")
    cli.write("site.env", "ARGS=--model \\\n m\nNOTE='a\nT=8'\nT=2\n")
    cli.write("base.yaml", SERVICE + IN_SHELL)
    cli.write("a.yaml", "model: other\n")
    cli.write("prod/b.yaml", "model: m\ntensor-parallel-size: 2\n")
    (job,) = jobs_in(cli, name, text)
    assert (job["model"], job["options"], job["unread"]) == ("m", {"tp": "2"}, [])


def test_a_default_is_in_doubt_beside_variables_that_are_elsewhere(cli):
    (job,) = jobs_in(cli, "a.yaml", POD + "    envFrom: [{configMapRef: {name: c}}, {secretRef: {name: s}}]")
    assert job["unread"] == ['the variables of the ConfigMap "c"', "the variables of a Secret"]


def test_a_variable_of_the_user_replaces_a_build_argument(cli):
    (job,) = jobs_in(cli, "Dockerfile", "FROM a\nARG N=1\nENV T=$N\n" + START, "--set-env=N=2")
    assert job["options"] == {"tp": "2"}


def test_a_folder_is_searched_and_what_can_be_judged_is_shown(cli):
    for name in ("deployment.yaml", "serve.sbatch", "Dockerfile"):
        shutil.copy(cli.samples / "check" / name, cli.write(f"repo/a/{name}", ""))
    cli.write("repo/chart/templates/a.yaml", "{{- if .Values.a }}\nimage: vllm\n{{- end }}\n")
    cli.write("repo/.venv/a.sh", "vllm serve m")
    cli.write("repo/other.yaml", "a: [")
    (cli.folder / "repo/loop").symlink_to(".")
    result = cli.json("check", "--list", "repo")
    assert [job["file"] for job in result["jobs"]] == [
        "repo/a/Dockerfile",
        "repo/a/deployment.yaml",
        "repo/a/serve.sbatch",
    ]
    assert len(result["warnings"]) == 1 and "helm template" in result["warnings"][0]
    (cli.folder / "repo/a/Dockerfile").write_text('FROM vllm/vllm-openai\nCMD ["/models/a"]')
    done = cli.run("check", "repo")
    assert done.returncode == 2 and "repo/a/Dockerfile:2: name the model with --model" in done.stderr
    assert "repo/a/deployment.yaml:13: error: " in done.stdout and "repo/a/serve.sbatch:6: warning: " in done.stdout


def test_the_hook_passes_over_what_it_cannot_judge(cli, root):
    (hook,) = yaml.safe_load((root / ".pre-commit-hooks.yaml").read_text())
    command = hook["entry"].split()[1:]
    others = [cli.write("ci.yaml", "on: push"), cli.write("a.sh", "vllm serve /models/a")]
    assert cli.run(*command, *others).returncode == 0
    assert cli.run(*command, *others, cli.samples / "check/serve.sbatch").returncode == 0
    assert cli.run(*command, *others, cli.samples / "check/deployment.yaml").returncode == 1


@pytest.mark.parametrize(
    ("name", "text", "reason", "line", "words"),
    [
        ("a.yaml", "kind: Service\n", "no_job", None, "Looked for commands such as"),
        ("a.sh", "pip install vllm; pkill -f 'vllm serve m'; vllm serve --help", "no_job", None, "start-up log"),
        ("a.yaml", "a:\n  b: 1\n c: 2\n", "syntax", 3, "not valid YAML"),
        ("a.yaml", "a: 1\n{{- if .Values.b }}\nb: 2\n{{- end }}\n", "template", 2, "helm template"),
        ("a.sh", "true\nvllm serve 'm\n", "syntax", 2, "never closed"),
        ("a.sh", "\n\nvllm serve m -tp two", "bad_argument", 3, "--tensor-parallel-size"),
        ("a.sh", "vllm serve m \\ \n -tp 2", "bad_argument", 1, "stray backslash"),
        ("a.sh", "vllm serve '--model m -tp 2'", "bad_argument", 1, "one item of a list"),
        ("a.yml", "services:\n  a:\n    extends: {file: b.yml, service: vllm}", "unknown_value", 3, "b.yml"),
        ("a.sh", "vllm serve m -tp\u00a02", "bad_argument", 1, "no-break space"),
        ("a.sh", "A=vllm\n" + "A=$A$A; " * 60, "too_large", 2, "expand too far"),
        ("a.sh", "# vllm\n" + "for a in 1 2 3 4; do " * 20 + ":" + "; done" * 20, "too_large", 2, "expand too far"),
        ("a.sh", 'export A=\'sh -c "$A" vllm\'\nsh -c "$A" vllm', "too_deep", 2, "nested"),
    ],
)
def test_bad_input_is_named(cli, name, text, reason, line, words):
    cli.write(name, text)
    error = cli.error("check", "--list", name)
    assert (error["reason"], error["file"], error["line"]) == (reason, name, line) and words in error["message"]


@pytest.mark.parametrize(
    "text",
    [
        "export ODD=hush HF_TOKEN=hush; K=hush; vllm serve llama-3.1-8b --api-key $K",
        "docker run -e ODD=hush vllm/vllm-openai llama-3.1-8b --hf-token hush",
        "vllm serve https://me:hush@example.com/m",
        "model: llama-3.1-8b\napi-key: hush\ntensor-parallel-size: 1\n",
        "api-key: hush\nmax-num-seqs: [hush\n",
        json.dumps(
            pod(
                {
                    "command": ["vllm", "serve", "llama-3.1-8b", "--api-key=$(K)"],
                    "env": [{"name": "K", "value": "hush"}],
                }
            )
        ),
    ],
)
def test_no_secret_of_a_file_is_printed(cli, text):
    for flags in ([], ["--json"], ["--list"]):
        done = cli.run("check", "--on=L4", "-", *flags, stdin=text)
        assert done.stdout + done.stderr and "hush" not in done.stdout + done.stderr


def test_a_file_never_leads_to_the_network(cli):
    cli.write("a.yaml", "spec: {model: {uri: 'hf://Qwen/Qwen3-8B'}}")
    assert cli.json("check", "a.yaml", "--on=H100", env={"HF_HUB_OFFLINE": "1", "HF_HOME": "none"})["fits"]


def test_a_draft_that_piped_text_names_opens_no_file(cli):
    cli.write("draft/config.json", (cli.samples / "model/config.json").read_text())
    script = """vllm serve Qwen/Qwen3-8B --speculative-config '{"model": "./draft", "num_speculative_tokens": 2}'\n"""
    assert cli.error("check", "-", "--on=H100", stdin=script)["reason"] == "unknown_draft"
    assert "has a vocabulary of 100" in cli.error("check", cli.write("serve.sh", script), "--on=H100")["message"]


@pytest.mark.parametrize("unused", ["amd.com/gpu", "nvidia.com/mig-1g.10gb"])
@pytest.mark.parametrize("order", [list, reversed])
def test_none_of_another_kind_of_gpu_changes_nothing(cli, unused, order):
    limits = dict(order([("nvidia.com/gpu", 2), (unused, "0")]))
    container = {"command": ["vllm", "serve", "qwen3-32b", "-tp=2"], "resources": {"limits": limits}}
    manifest = pod(container, nodeSelector={"nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3"})
    (job,) = cli.json("check", cli.write("pod.json", manifest))["jobs"]
    assert job["devices"] == 2 and job["fits"]
