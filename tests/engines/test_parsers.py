"""Our commands, and our reading of other people's, beside the argument parsers of the newest vLLM and SGLang.

The engines' Python files come from their makers' wheels. They run on the oracle's PyTorch, with only the packages that
their parsers import.
"""

import functools
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from launching import save_plan
from private_network import private_network

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
# Larger ones are compiled kernels, which no parser loads.
LARGEST_FILE = 2**20

# Each engine's name for one of our settings.
NAMES = {
    "tp": ("tensor_parallel_size", "tp_size"),
    "pp": ("pipeline_parallel_size", "pp_size"),
    "dp": ("data_parallel_size", "dp_size"),
    "context": ("max_model_len", "context_length"),
    "utilization": ("gpu_memory_utilization", "mem_fraction_static"),
    "max-seqs": ("max_num_seqs", "max_running_requests"),
    "max-batched-tokens": ("max_num_batched_tokens", "chunked_prefill_size"),
    "block-size": ("block_size", "page_size"),
    "model": ("model_tag", "model_path"),
    "quant": ("quantization", "quantization"),
    "kv-dtype": ("kv_cache_dtype", "kv_cache_dtype"),
    "dtype": ("dtype", "dtype"),
    "eager": ("enforce_eager", "disable_decode_cuda_graph"),
    "experts": ("enable_expert_parallel", "ep_size"),
    "head": ("master_addr", "dist_init_addr"),
    "port": ("port", "port"),
    "host": ("host", "host"),
}
# For the flags that we read, and that take neither a number nor a choice that the parser lists.
SAMPLE_VALUES = {
    "--limit-mm-per-prompt": '{"image": 1}',
    **dict.fromkeys(["--speculative-config", "-sc"], '{"method": "ngram"}'),
    "--speculative-algorithm": "EAGLE",
    "--spec-method": "ngram",
}
TUNED = {"utilization": 0.8, "max-seqs": 48, "max-batched-tokens": 4096, "block-size": 32, "dtype": "float16"}

# Flags of the plan, flags of the launch, and what must be read back: one value, or one for each engine.
CASES = [
    ("llama-3.1-8b --on=H100_SXM", "--model-path=/m --port=81 --host=::1", {"model": "/m", "port": 81, "host": "::1"}),
    ("llama-3.1-8b --on=H100_SXM " + " ".join(f"--{key}={value}" for key, value in TUNED.items()), "", TUNED),
    ("llama-3.1-8b --on=L40S --quant=fp8 --kv-dtype=fp8", "", {"quant": "fp8", "kv-dtype": ("fp8", "fp8_e4m3")}),
    ("llama-3.1-8b --on=MI300X --eager --kv-dtype=bfloat16", "", {"eager": True, "kv-dtype": "bfloat16"}),
    ("llama-3.1-70b --on=p5.48xlarge --tp=4 --dp=2", "", {"tp": 4, "dp": 2}),
    ("mixtral-8x7b --on=p5.48xlarge --tp=4 --expert-parallel", "", {"experts": (True, 4)}),
    ("qwen3-32b --on=2xH100_SXM --rope-factor=4 --context=64k", "", {"context": 65536}),
    ("qwen3.5-27b --on=H200_SXM --speculate=mtp --text-only --prefix-caching=false --state-dtype=bfloat16", "", {}),
    ("qwen3-8b --on=H100_SXM --draft=qwen3-0.6b --adapters=3 --max-graph-size=64", "", {}),
    ("llama-3.1-405b --on=2xp5.48xlarge --context=8k", "--head-address=h --head-port=7", {"head": ("h", "h:7")}),
]


def unpacked_wheel(engine):
    version = json.loads((ROOT / f"data/engines/{engine}.json").read_text())["newest"]
    folder, wheels = TOOLS / f"sources/{engine}-{version}", TOOLS / "sources"
    if not folder.exists():
        if not list(wheels.glob(f"{engine}-{version}-*.whl")):
            wanted = ["--no-deps", "--only-binary=:all:", "--python-version=3.12", f"{engine}=={version}"]
            subprocess.run([sys.executable, "-m", "pip", "download", "-q", "-d", wheels, *wanted], check=True)
        partial = wheels / f"{engine}.partial"
        with zipfile.ZipFile(next(wheels.glob(f"{engine}-{version}-*.whl"))) as wheel:
            wheel.extractall(partial, [each for each in wheel.infolist() if each.file_size < LARGEST_FILE])
        partial.rename(folder)
    return folder


@functools.cache
def parse(engine, commands):
    path = [unpacked_wheel(engine), *TOOLS.glob("parsers/lib/*/site-packages")]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, path)), "VLLM_TARGET_DEVICE": "cpu"}
    with private_network() as inside:
        command = [*inside, TOOLS / "oracle/bin/python", Path(__file__).with_name("engine_parser.py"), engine]
        return json.loads(
            subprocess.run(command, input=commands, env=env, text=True, stdout=subprocess.PIPE, check=True).stdout
        )


def read_back(cli, engine):
    """For each process: its plan, its rank, what is expected and what the parser read. Then the parser's flags."""
    rows, commands = [], []
    for plan_flags, launch_flags, expected in CASES:
        plan = cli.json("plan", *plan_flags.split(), f"--engine={engine}")
        launch = cli.json("launch", "-", *launch_flags.split(), stdin=json.dumps(plan))
        for rank, process in enumerate(launch["processes"]):
            rows.append((plan, rank, expected))
            commands.append(process["argv"])
    result = parse(engine, json.dumps(commands))
    return [(*row, parsed) for row, parsed in zip(rows, result["parsed"], strict=True)], result


@pytest.mark.parametrize(("side", "engine"), [(0, "vllm"), (1, "sglang")])
def test_the_planned_values_are_read_back(cli, side, engine):
    for plan, rank, expected, parsed in read_back(cli, engine)[0]:
        planned = {axis: plan["parallel"][axis] for axis in ("tp", "pp", "dp")} | {
            "context": plan["serving"]["context"]
        }
        if engine == "sglang":
            planned["utilization"] = float(plan["options"]["utilization"])
        for setting, value in (planned | expected).items():
            assert parsed[NAMES[setting][side]] == (value[side] if isinstance(value, tuple) else value), setting
        assert (parsed["nnodes"], parsed["node_rank"]) == (plan["nodes"], rank)
        if engine == "vllm":
            assert parsed["headless"] == (rank > 0)
        if "rope-factor" in plan["options"]:
            override = parsed["hf_overrides"] if engine == "vllm" else json.loads(parsed["json_model_override_args"])
            assert override["rope_parameters"]["factor"] == 4


@pytest.mark.parametrize("engine", ["vllm", "sglang"])
def test_a_refused_flag_is_refused_in_every_spelling_and_no_other_is(cli, root, engine):
    spellings = read_back(cli, engine)[1]["spellings"]
    rows = json.loads((root / f"data/engines/{engine}.json").read_text())["profiles"][0]["flags"]
    listed = {flag for name, row in rows.items() if "option" in row for flag in [name, *row.get("also", "").split()]}
    starts = tuple(flag.removesuffix("*") for flag in listed if flag.endswith("*"))
    every_flag = {flag for flags in spellings for flag in flags}
    # The first becomes --optimization-level before the parser sees it. The others are of older releases.
    unparsed = {"-O", "--rope-scaling"} if engine == "vllm" else {"--cuda-graph-max-bs"}
    assert {flag for flag in listed - every_flag if not flag.endswith("*")} == unparsed

    # With recurrent layers, for which prefix caching changes memory too.
    save_plan(cli, "qwen3.5-27b", "--on=H200_SXM", "--context=8k", f"--engine={engine}")
    warnings = cli.json("launch", "plan.json", "--force", "--", *sorted(every_flag))["warnings"]
    refused = {warning.split('"')[1] for warning in warnings if warning.startswith('"')}
    guarded = [flags for flags in spellings if any(flag in listed or flag.startswith(starts) for flag in flags)]
    assert refused == {flag for flags in guarded for flag in flags}


# Those that each engine hides from its own logs, less the settings that only may hold a secret.
SECRET_FLAGS = {
    "vllm": "--api-key --hf-token --watermark-config",
    "sglang": "--api-key --admin-api-key --ssl-keyfile-password --watermark-config",
}


@pytest.mark.parametrize("engine", SECRET_FLAGS)
def test_the_values_of_secret_flags_are_hidden_and_no_others(cli, engine):
    flags = read_back(cli, engine)[1]["takes_values"]
    save_plan(cli, "llama-3.1-8b", "--on=H100_SXM", f"--engine={engine}")
    words = [word for index, flag in enumerate(flags) for word in (flag, f"value{index}")]
    argv = cli.json("launch", "plan.json", "--force", "--", *words)["processes"][0]["argv"]
    assert {flag for index, flag in enumerate(flags) if f"value{index}" not in argv} == set(
        SECRET_FLAGS[engine].split()
    )


STARTS = {"vllm": "vllm serve", "sglang": "python3 -m sglang.launch_server"}
# Commands as people write them, and some that are wrong.
WRITTEN = {
    "vllm": """
        m
        m -tp 2 -pp=2 -dp 4 -ep -n2
        -tp 2 --model m --max-model-len 32k
        --model=m --max_model_len=32K --gpu_memory_utilization .85 --max_num-seqs 1_024
        --tensor-parallel 4 m --pipeline-parallel 2 --max-model-l 25.6k --max-num-batched-tokens 1M
        m --max-model-len -1 --dtype half --kv-cache-dtype fp8_e4m3
        m --max-model-len AUTO --dtype=float -q fp8 --block-size 32
        m -tp 8 -tp 2 --enforce-eager --no-enforce-eager --enable-expert-parallel --disable-expert-parallel
        m --no-enable-expert-parallel --enforce-e --device-memory-utilization 0.5 -qfp8
        m --served-model-name a b c -tp 2 --hf-token --max-num-seqs 8
        m -O3 -cc.cudagraph_mode=NONE --limit-mm-per-prompt.video 0 -tp 2
        --trust-remote-code --seed -1 m --gpu-memory-utilization None --quantization None
        m -tp two
        m -tp
        m -tp 2.0
        m --max-model-len 1.5K
        m --max-model-len 32Ki
        m --max-num-seqs 1k
        m --dtype fp16
        m --enforce-eager=true
        m --enforce-eager true
        m --max-num 4
        m --port http
        m other
        m --model other
    """,
    "sglang": """
        --model m
        --model-path=m --tp 4 --dp 2 --ep 4 --pp 2 --nnodes 2
        --model m --tensor-parallel-size 2 --mem-frac 0.8 --context-len 32k --page-size 16
        --model m --context-length 32Ki --dtype half --kv-cache-dtype fp8_e5m2 --quantization fp8
        --model m --max-running-requests 64 --chunked-prefill-size 4096 --ep-size 1 --kv-cache-dtype bf16
        --model m --disable-decode-cuda-graph --disable-prefill-cuda-graph --speculative-algo EAGLE --tp=2
        --model m --cuda-graph-bs-decode 1 2 4 --tp-size 2
        --model m --tp_size 2
        --model m --context-length 32K
        --model m --context-length auto
        --model m --kv-cache-dtype fp8
        --model m --chunked-prefill-size 8k
        --model m --mem-fraction-static most
        --model m --trust-remote-code true
        m
    """,
}
OUR_WORDS = {"half": "float16", "float": "float32", "bf16": "bfloat16", "fp8_e4m3": "fp8", "fp8_e5m2": "fp8"}
NARGS = {"nothing": 0, "toggle": 0, "one_or_none": "?", "one_or_more": "+", "any_number": "*"}


def read_written(engine):
    commands = [f"{STARTS[engine]} {line}".split() for line in WRITTEN[engine].strip().splitlines()]
    return commands, parse(engine, json.dumps(commands))


@pytest.mark.parametrize(("side", "engine"), [(0, "vllm"), (1, "sglang")])
def test_we_read_a_command_as_the_engine_does(cli, side, engine):
    commands, result = read_written(engine)
    for command, parsed in zip(commands, result["parsed"], strict=True):
        if parsed is None:
            assert cli.error("check", "--list", "--", *command)["reason"] == "bad_argument", command
            continue
        job = cli.json("check", "--list", "--", *command)["jobs"][0]
        theirs = {name: parsed[NAMES[name][side]] for name in NAMES.keys() - {"head", "port", "host"}}
        experts = theirs.pop("experts")
        theirs |= {"expert-parallel": experts if engine == "vllm" else experts > 1, "nodes": parsed["nnodes"]}
        assert job["model"] == theirs.pop("model"), command
        said = {name: str(OUR_WORDS.get(value, value)).lower() for name, value in theirs.items()}
        ours = dict.fromkeys(["tp", "pp", "dp", "nodes"], "1") | {"eager": "false", "expert-parallel": "false"}
        read = {name: value for name, value in job["options"].items() if name in said}
        assert ours | read == {k: v for k, v in said.items() if v not in ("none", "auto", "-1")}, command


def listed_flags(root, engine):
    """Each flag's spellings, what it takes, and whether it may be unread."""
    profile = json.loads((root / f"data/engines/{engine}.json").read_text())
    for name, row in profile["profiles"][0]["flags"].items():
        takes = row.get("takes", "nothing" if row.get("switch") else "text")
        yield [name, *row.get("also", "").split()], takes, row.get("bearing", row.get("option", "none")) != "none"
    for bearing, groups in json.loads((root / f"data/parsers/{engine}.json").read_text())["flags"].items():
        for takes, lines in groups.items():
            yield from ((word.split("|"), takes, bearing != "none") for word in " ".join(lines).split())


@pytest.mark.parametrize("engine", STARTS)
def test_every_flag_of_the_parser_is_listed_with_what_it_takes(cli, root, engine):
    grammar = read_written(engine)[1]["grammar"]
    flags = [flag for flag in listed_flags(root, engine) if not flag[0][0].endswith("*")]
    ours = {name: NARGS.get(takes) for names, takes, _ in flags for name in names}
    for (name, *_), takes, _ in flags:
        if takes == "toggle":
            start, _, rest = name[2:].partition("-")
            opposite = {"enable": f"--disable-{rest}", "disable": f"--enable-{rest}"}.get(start, name)
            ours |= {f"--no{name[1:]}": 0, opposite if engine == "vllm" else name: 0}
    theirs = {name: each["nargs"] for name, each in grammar.items()}
    # The first is rewritten before the parser sees it. The others were switches, and now take any word to refuse it.
    theirs |= {"-O": None} if engine == "vllm" else {"--disable-cuda-graph": 0, "--enable-dp-attention": 0}
    gone = {
        "--watermark-key",
        "--watermark-key-b",
        "--rope-scaling",
        "--cuda-graph-max-bs",
    }  # but older releases' commands have them
    assert {name: nargs for name, nargs in ours.items() if name not in gone} == theirs

    # All at once, in every spelling. One that we did not know would be unread under the name that it was given by.
    words = []
    for name, nargs in theirs.items():
        value = SAMPLE_VALUES.get(name) or str((grammar.get(name, {}).get("choices") or [1])[0])
        words += [name] if nargs == 0 else [name, value]
    unread = cli.json("check", "--list", "--", *STARTS[engine].split(), *words)["jobs"][0]["unread"]
    assert set(unread) <= {names[0] for names, _, bears in flags if bears}


@pytest.mark.parametrize("engine", STARTS)
def test_every_number_format_of_the_engine_is_read_or_named(cli, engine):
    grammar = read_written(engine)[1]["grammar"]
    for flag in ("--dtype", "--kv-cache-dtype", "--quantization"):
        for word in grammar[flag]["choices"]:
            job = cli.json("check", "--list", "--", *STARTS[engine].split(), flag, word)["jobs"][0]
            assert word == "auto" or job["options"] or job["unread"] == [flag], word


@pytest.mark.parametrize("engine", STARTS)
def test_each_familys_parsers_are_the_engines_own(root, engine):
    table = json.loads((root / "data/launch/families.json").read_text())
    rows = [family["engines"][engine] for family in table["families"] if engine in family["engines"]]
    found = parse(engine, "[]")
    for kind in ("tools", "reasoning"):
        flags = table["engines"][engine][kind]
        assert set(flags) <= set(found["grammar"])
        assert {row[kind] for row in rows if kind in row} <= set(found["grammar"][flags[-1]]["choices"])
    assert {word for row in rows for word in row.get("arguments", ())[::2]} <= set(found["grammar"])
    for variables in table["engines"][engine].get("variables", ()):
        assert set(variables["env"]) <= set(found["variables"])
