"""Closing, threads and memory."""

import resource
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import accelplan as ap
import pytest


def test_use_after_close_is_an_error_and_double_close_is_not():
    with ap.model("gpt2") as model, ap.plan(model, "T4") as plan, ap.Catalog() as catalog:
        assert plan.memory.used_bytes > 0
    plan.close()
    # A closed catalog must not pass for "none", which is the built-in one.
    uses = (
        lambda: plan.fits,
        lambda: plan.memory,
        lambda: ap.plan(model, "T4"),
        lambda: ap.topology("T4", catalog=catalog),
    )
    for use in uses:
        with pytest.raises(ap.InvalidArgumentError) as caught:
            use()
        assert caught.value.reason == "closed"
    assert repr(plan) == "<accelplan.Plan closed>"


def test_a_result_outlives_its_parents():
    with ap.model("llama-3.1-8b") as model, ap.topology("p5.48xlarge") as topology, ap.Cluster(topology) as cluster:
        plan = ap.plan(model, cluster, tp=2)
        with ap.recommend(model, among="g6e.xlarge") as recommendation:
            chosen = recommendation.plan(0)
    assert [rank.instance for rank in plan.ranks + chosen.ranks] == ["p5.48xlarge", "p5.48xlarge", "g6e.xlarge"]


def test_a_close_during_another_threads_call():
    def plan_until_closed(model, topology):
        with pytest.raises(ap.InvalidArgumentError, match="closed"):
            while True:
                assert ap.plan(model, topology, context=4096).model.name == "llama-3.1-70b"

    with ThreadPoolExecutor(4) as pool:
        for _ in range(100):
            with ap.model("llama-3.1-70b") as model, ap.topology("p5.48xlarge") as topology:
                calls = [pool.submit(plan_until_closed, model, topology) for _ in range(3)]
                pool.submit(int).result()
            for call in calls:
                call.result()


def test_a_long_call_lets_other_threads_run():
    mesh = ap.Mesh.from_text("dp=1024,tp=512")
    marks = []

    def long_call():
        marks.append("start")
        mesh.groups_to_json(["dp", "tp"])
        marks.append("end")

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Now a thread runs only when another lets go.
    try:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(long_call)
            marks.append("other")
    finally:
        sys.setswitchinterval(interval)
    assert marks == ["start", "other", "end"]


def test_threads_may_share_a_builder():
    builder = ap.TopologyBuilder()
    with ThreadPoolExecutor(4) as pool:
        added = pool.map(lambda i: (builder.add_machine(f"m{i}", instance="g6e.xlarge"), builder.build()), range(200))
        assert sorted(index for index, _ in added) == list(range(200))


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def test_a_million_plans_leave_memory_flat():
    model, topology = ap.model("gpt2"), ap.topology("T4")

    def work(plans):
        for i in range(plans):
            plan = ap.plan(model, topology, context=1 + i % 1024)
            assert plan.devices == [0]
            if i % 200 == 0:
                assert plan.to_json()
                with pytest.raises(ap.Error):
                    ap.plan(model, topology, engine="x" * 1000)

    work(10_000)
    before = resident_bytes()
    work(1_000_000)
    assert resident_bytes() - before < 2**21
