"""What each release saved opens whole, a later format is refused, and a failed write loses nothing."""

import json
import resource

import pytest
from exports import SAMPLES, SAVED, good_call
from script import Phase, Script

RELEASES = sorted(SAVED.parent.iterdir())
PLANS = ["serving-plan", "training-plan"]
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def opened(kind, path, release=SAVED):
    script = Script(kind)
    if kind in PLANS:
        script.launch_from_path(path, "shell", ["train.py"] if kind == "training-plan" else [], None)
    elif kind == "cluster":
        script.phase = Phase.SETUP
        topology = script.topology_from_path(None, release / "topology.json")
        script.phase = Phase.TRIAL
        script.cluster_from_path(topology, path)
    elif kind == "architecture":
        builder = script.model_builder_create()
        script.model_builder_add_architecture_path(builder, path)
        script.model_builder_add_path(builder, SAMPLES / "model/config.json")
    else:
        script.call(f"{kind}_from_path", *[None] * (kind == "topology"), path)
    return script


def reopened(host, kind, path, release=SAVED):
    return host.succeed("plain", [opened(kind, path, release)])[0].documents[0]


def cut_to(old, new):
    """`new` without the keys that later releases have added."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: cut_to(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [cut_to(*pair) for pair in zip(old, new, strict=True)]
    return new


@each_release
@pytest.mark.parametrize("kind", ["catalog", "topology", "mesh", "cluster"])
def test_a_saved_file_keeps_every_value(host, release, kind):
    path = release / f"{kind}.json"
    saved = json.loads(path.read_text())
    assert cut_to(saved, reopened(host, kind, path, release)) == saved


def test_an_overlay_means_what_it_did(host):
    saved = json.loads((SAVED / "catalog.json").read_text())
    assert cut_to(saved, reopened(host, "catalog", SAVED / "overlay.yaml")) == saved


def test_an_architecture_means_what_it_did(host):
    # GPT-2 of width 64: embeddings, two layers and a last norm. The file adds a norm of 14.
    expected = (100 + 128) * 64 + 2 * (12 * 64 * 64 + 13 * 64) + 2 * 64 + 14
    assert reopened(host, "architecture", SAVED / "architecture.json")["parameters"] == expected


@each_release
@pytest.mark.parametrize("kind", PLANS)
def test_a_saved_plan_starts_the_processes_that_it_lists(host, release, kind):
    path = release / f"{kind}.json"
    saved, launched = json.loads(path.read_text())["processes"], reopened(host, kind, path)["processes"]
    assert len(saved) == len(launched) == 2
    for old, new in zip(saved, launched, strict=True):
        assert old["machine"] == new["machine"] and old["env"].items() <= new["env"].items()
        # A training plan's last word stands for the script.
        planned = old["argv"][:-1] if kind == "training-plan" else old["argv"]
        assert new["argv"][: len(planned)] == planned


@pytest.mark.parametrize("kind", ["catalog", "architecture", "topology", "mesh", "cluster", *PLANS])
def test_a_later_format_is_refused_by_its_number(host, kind):
    saved = json.loads((SAVED / f"{kind}.json").read_text())
    schema = saved["schema"].split("/")[0] + "/73"
    # Whatever else has changed by then, the number is the message.
    laters = [{**saved, "schema": schema}, {"unheard_of": [1], "schema": schema}]
    for index, later in enumerate(laters):
        (host.folder / f"{index}.json").write_text(json.dumps(later))
    for transcript in host.run("plain", [opened(kind, f"{index}.json") for index in range(len(laters))]):
        _, _, reason, message = transcript.failures[0]
        assert reason == "newer_schema" and "format 73" in message


def test_a_save_that_fails_halfway_leaves_the_old_file(host):
    old = host.folder / "saved-cluster.json"
    old.write_text("old")
    (transcript,) = host.run(
        "plain",
        [good_call("cluster_save")],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)),
        restore_signals=False,  # Python ignores SIGXFSZ, as a host under that limit must
    )
    assert transcript.trial[0].reason == "io" and old.read_text() == "old" and not list(host.folder.glob(".*"))


@pytest.mark.parametrize("target", ["not-there-yet.json", "n" * 255], ids=["missing", "longest name"])
def test_a_save_goes_through_a_link(host, target):
    link = host.folder / "saved-cluster.json"
    link.symlink_to(target)
    host.succeed("plain", [good_call("cluster_save")])
    assert link.is_symlink() and json.loads((host.folder / target).read_text())["claims"][0]["name"] == "held"
