"""Plans beside the real llama.cpp. scripts/bench llama_cpp runs many more cases."""

import re
import subprocess

import gguf_files
import pytest
import real_llama_cpp as real
from launching import AWKWARD_TEXTS, save_plan

ENGINE = f"--engine={real.RELEASE}"


@pytest.mark.parametrize("seed", range(16))
def test_model_and_context_buffers(cli, seed):
    model, cards, flags = real.draw_case(seed)
    flags = ["-m", str(model.write(cli.folder / "m.gguf")), *flags]
    (job,) = cli.json("check", ENGINE, *real.roomy(cards), "--", "llama-server", *flags)["jobs"]
    assert not job["unread"]
    assert real.differs(real.planned(job["plan"]), real.buffers([1 << 22] * cards, *flags)) <= 2


@pytest.mark.parametrize(
    ("make", "cards_mib"),
    [(gguf_files.dense_8b, [4000]), (gguf_files.experts_30b, [11800]), (gguf_files.experts_30b, [7800, 7800])],
)
def test_no_fewer_bytes_stay_on_the_cards_than_its_own_fitting_keeps(cli, make, cards_mib):
    path = str(make(vocabulary=100000).write(cli.folder / "m.gguf"))
    ours, our_margin, theirs, _ = real.kept_on_cards(lambda *flags: cli.json("plan", *flags), path, cards_mib, 8192)
    assert ours >= theirs and our_margin >= 1024 - 32


@pytest.mark.parametrize("mix", ["Q8_0", "Q4_0", "Q4_K_M", "Q3_K_L", "Q5_K_S", "Q2_K", "IQ4_XS", "IQ2_M"])
def test_a_mix_is_as_large_as_llama_quantize_makes_it(cli, mix):
    for model in (gguf_files.dense_8b(kind="F16"), gguf_files.experts_30b(kind="F16", tied=True)):
        path = model.write(cli.folder / "m.gguf")
        done = subprocess.run(
            ["llama-quantize", "--dry-run", path, mix], env=real.environment([]), capture_output=True, text=True
        )
        mib = float(re.search(r"quant size += +([\d.]+) MiB", done.stdout + done.stderr)[1])
        assert cli.json("plan", path, f"--quant={mix}", *real.roomy(1))["offload"][
            "weight_bytes"
        ] / real.MIB == pytest.approx(mib, abs=0.1)


WRITTEN = {
    "defaults": ("llama", 1, []),
    "cpu": ("llama", 0, ["--concurrency=3", "--kv-dtype=q8_0"]),
    "layers": ("llama", 2, ["--gpu-layers=3", "--tensor-split=1,2", "--flash-attention=false", "--kv-dtype=bfloat16"]),
    "experts": ("qwen3moe", 1, ["--cpu-moe=1", r"--host-tensors=blk\.2\.ffn_up,blk\.3\.ffn_(up|down)", "--max-seqs=4"]),
    "windows": ("gemma3", 1, ["--swa-full", "--max-batched-tokens=4096", "--kv-dtype=q4_0", "--kv-value-dtype=q8_0"]),
    "rope": ("llama", 1, ["--rope-factor=2", "--context=16k"]),
    "states": ("qwen35", 2, ["--pp=2", "--concurrency=2"]),
}


def checked_log(cli, log, cards):
    (job,) = cli.json("check", cli.write("server.log", log), ENGINE, *real.roomy(cards))["jobs"]
    assert job["observed"]["outcome"] == "ok", log[-2000:]
    return job


@pytest.mark.parametrize("case", WRITTEN)
def test_the_server_starts_with_our_command(cli, case):
    family, cards, flags = WRITTEN[case]
    path = gguf_files.decoder(family, layers=8, hidden=512, inner=2048).write(cli.folder / f"{AWKWARD_TEXTS[5]}.gguf")
    plan = cli.json("plan", path, ENGINE, *real.roomy(cards), *flags)
    log = real.server_log([*plan["processes"][0]["argv"], *([] if cards else ["--no-warmup"])], [24000] * cards)
    checked_log(cli, log, cards)
    logged = sum(map(float, re.findall(r"(?:KV|RS) buffer size = +([\d.]+)", log.rpartition("loaded meta data")[2])))
    assert logged == pytest.approx(sum(context for _, context, _ in real.planned(plan)), abs=0.05)


def test_every_suggested_command_parses(cli):
    for hardware in ("RTX_3060", "2xRTX_3090", "Apple_M4_Max_128GB"):
        for choice in cli.json("suggest", f"--on={hardware}", "--host-memory=64GiB")["choices"]:
            argv = choice["plan"]["processes"][0]["argv"]
            if choice["engine"] == "llama.cpp":
                # It exits at --version, having read all before it.
                done = subprocess.run(
                    [*argv, "--version"], env=real.environment([24000] * 2), capture_output=True, text=True
                )
                assert done.returncode == 0, done.stderr
    assert subprocess.run([*argv, "-ncmo", "--version"], env=real.environment([]), capture_output=True).returncode


def test_a_real_model_starts_on_the_cpu_with_the_planned_buffers(cli):
    path = save_plan(cli, real.SMALL_GGUF, ENGINE, "--on=cpu", "--context=3000", "--concurrency=2")
    # Repacking would hold some weights twice in the log, though only once in memory.
    launch = cli.json("launch", path, "--", "--no-repack")
    observed = checked_log(cli, real.server_log(launch["processes"][0]["argv"]), 0)["observed"]
    (planned,) = real.planned(
        cli.json("plan", real.SMALL_GGUF, ENGINE, "--on=cpu", "--context=3000", "--concurrency=2")
    )
    logged = [observed[f"{part}_bytes"] / real.MIB for part in ("weights", "kv_cache", "activations")]
    assert logged == pytest.approx(planned, abs=2)


@pytest.mark.parametrize(
    ("mib", "context", "outcome"), [(40, 512, "oom_loading"), (100, 8192, "no_kv_memory"), (70, 512, "oom_after_kv")]
)
def test_a_failed_start_is_explained(cli, mib, context, outcome):
    path = gguf_files.decoder(hidden=1024, inner=4096, kv_heads=4, width=128).write(cli.folder / "m.gguf")
    # As it fails, it may exit before its logging thread has written all.
    logs = (
        real.server_log(["llama-server", "-m", str(path), "-ngl", "99", "-c", str(context)], [mib]) for _ in range(50)
    )
    log = next(log for log in logs if re.search("unable to allocate|failed to allocate (buffer|compute pp)", log))
    (job,) = cli.json("check", cli.write("server.log", log), f"--device-memory={mib}MiB")["jobs"]
    assert (job["observed"]["outcome"], job["accelerator"], job["fits"]) == (outcome, "RTX_4090", False)
