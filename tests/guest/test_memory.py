"""Each allocation fails in turn. The host checks for "no memory" or the usual answer, and for leaks."""

import os
import re

import jobs
import pytest
from exports import functions_by_owner, good_call, stand_in_driver
from script import FUNCTIONS


def starve(host, scripts, mode="memory", most=0, **options):
    # Under a sanitizer a pass is a hundred times slower, so a few allocations spread over each script fail.
    most = int(os.environ.get("ACCELPLAN_FAULTS", 3 if host.is_sanitized else most))
    transcripts = host.run(mode, scripts, most, **options)
    assert not list(host.folder.glob(".*.tmp"))
    return transcripts, [int(count) for count in re.findall(r"(\d+) allocations", host.log)]


@pytest.mark.parametrize("owner", functions_by_owner())
def test_every_function(host, owner):
    scripts = [good_call(name) for name in functions_by_owner()[owner] if name != "presets_to_json"]
    # A suggestion and a packing repeat one search many times, so not each of their allocations fails.
    most = {"suggestion": 40, "packing_builder": 400}.get(owner, 0)
    transcripts, _ = starve(host, scripts, most=most, env=stand_in_driver(host))
    assert not any(transcript.failures for transcript in transcripts)


@pytest.mark.parametrize("kind", ["loads", "plans", "launches", "first_uses"])
def test_whole_jobs(host, kind):
    scripts = jobs.loads(host.folder) if kind == "loads" else getattr(jobs, kind)()
    reloads = kind == "first_uses" and not host.is_sanitized  # AddressSanitizer keeps memory for each load
    # Remedies repeat a search for every instance, and tables a read for every row, so not each allocation fails there.
    most = 2000 if kind in ("plans", "first_uses") else 0
    transcripts, counts = starve(host, scripts, "first-use" if reloads else "memory", most)
    assert [failure for transcript in transcripts for failure in transcript.failures] == []
    assert len(counts) == len(scripts) and (max if host.is_sanitized else min)(counts) > 10


def test_a_call_that_runs_out_leaves_its_handle_as_it_was(host):
    changing = [name for name, each in FUNCTIONS.items() if each.can_fail and each.inputs and each.inputs[0].is_changed]
    # Their header says what these two leave instead.
    changing = [name for name in changing if name not in ("cluster_update_machines", "cluster_remove_machine")]
    if host.is_sanitized:  # these have hundreds of allocations, and change a copy
        changing = [name for name in changing if not name.endswith(("_buffer", "_path"))]
    host.succeed("unchanged", [good_call(name) for name in changing], env=stand_in_driver(host))


def test_the_list_of_presets(host):
    """It repeats one load for every preset, so not each of its allocations fails."""
    (transcript,), _ = starve(host, [good_call("presets_to_json")], most=40)
    assert not transcript.failures


def test_the_making_of_an_error(host):
    transcripts, counts = starve(host, jobs.refusals())
    assert all(transcript.failures for transcript in transcripts) and min(counts) > 0
