"""Each allocation fails in turn. The host checks for "no memory" or the usual answer, and for leaks."""

import re

import jobs
import pytest
from exports import functions_by_owner, good_call, stand_in_driver


def starve(host, scripts, mode="memory", **options):
    # Under a sanitizer a pass is a hundred times slower, so a few allocations spread over each script fail.
    transcripts = host.run(mode, scripts, 6 if host.is_sanitized else 0, **options)
    assert not list(host.folder.glob(".*.tmp"))
    return transcripts, [int(count) for count in re.findall(r"(\d+) allocations", host.log)]


@pytest.mark.parametrize("owner", functions_by_owner())
def test_every_function(host, owner):
    transcripts, _ = starve(host, [good_call(name) for name in functions_by_owner()[owner]], env=stand_in_driver(host))
    assert not any(transcript.failures for transcript in transcripts)


@pytest.mark.parametrize("kind", ["loads", "plans", "launches", "first_uses"])
def test_whole_jobs(host, kind):
    scripts = jobs.loads(host.folder) if kind == "loads" else getattr(jobs, kind)()
    transcripts, counts = starve(host, scripts, "first-use" if kind == "first_uses" else "memory")
    assert [failure for transcript in transcripts for failure in transcript.failures] == []
    assert len(counts) == len(scripts) and min(counts) > 10


def test_the_making_of_an_error(host):
    transcripts, counts = starve(host, jobs.refusals())
    assert all(transcript.failures for transcript in transcripts) and min(counts) > 0
