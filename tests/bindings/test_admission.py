"""The admission service in examples/, built outside the checkout against the installed jar."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import quote

import pytest

SMALL, LARGE = "?model=llama-3.1-8b&context=4k", "?model=llama-3.1-70b&context=8k&tp=4"


@pytest.fixture(scope="module")
def java(root, tmp_path_factory):
    project = tmp_path_factory.mktemp("admission")
    shutil.copytree(root / "examples/admission", project, dirs_exist_ok=True, ignore=shutil.ignore_patterns("target"))
    subprocess.run(["mvn", "-B", "-q", "package"], cwd=project, check=True)
    return ["java", "-XX:TieredStopAtLevel=1", "-jar", project / "target/admission.jar"]


class Client:
    def __init__(self, port):
        self.port = port

    def __call__(self, method, path=""):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, f"/models/{path}")
            response = connection.getresponse()
            return response.status, json.load(response)

    def devices(self):
        return {claim["name"]: [hold["device"] for hold in claim["holds"]] for claim in self("GET")[1]["claims"]}


@contextmanager
def service(java, state, hardware="p5.48xlarge"):
    """It ends as in a crash, with no chance to save."""
    with subprocess.Popen([*java, hardware, state, "0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Client(int(process.stdout.readline().rpartition(":")[2]))
        finally:
            process.kill()


def test_admitting_and_releasing_across_restarts(java, tmp_path):
    state = tmp_path / "state.json"
    with service(java, state) as call:
        (status, first), (_, second) = call("PUT", quote("对话💬") + LARGE), call("PUT", "b" + LARGE)
        assert status == 201
        assert sorted(first["devices"] + second["devices"]) == list(range(8))
        before = call.devices()
    with service(java, state) as call:
        assert call.devices() == before
        assert call("PUT", "c" + SMALL)[0] == 422
        assert [call("DELETE", "b")[0], call("DELETE", "b")[0]] == [200, 404]
    with service(java, state) as call:
        assert list(call.devices()) == ["对话💬"]
        assert call("PUT", "c" + LARGE)[1]["devices"] == second["devices"]


def test_a_restart_on_less_hardware_keeps_the_claims(java, tmp_path):
    with service(java, tmp_path / "state.json", "2xg6e.xlarge") as call:
        assert [call("PUT", name + SMALL)[0] for name in "ab"] == [201, 201]
    with service(java, tmp_path / "state.json", "g6e.xlarge") as call:
        assert sorted(devices[0]["absent"] for devices in call.devices().values()) == [False, True]
        assert call("PUT", "c" + SMALL)[0] == 422


def test_clients_at_once_never_share_a_device(java, tmp_path):
    with service(java, tmp_path / "state.json") as call, ThreadPoolExecutor(12) as pool:
        statuses = pool.map(lambda number: call("PUT", f"{number}{SMALL}")[0], range(12))
        assert sorted(statuses) == [201] * 8 + [422] * 4
        assert sorted(device["index"] for (device,) in call.devices().values()) == list(range(8))
        assert json.loads((tmp_path / "state.json").read_text()) == call("GET")[1]


def test_a_refusal_changes_nothing(java, tmp_path):
    config, folder = tmp_path / "config.json", tmp_path / "state"
    config.write_text('{"model_type": "gpt2"}')
    folder.mkdir()
    with service(java, folder / "state.json") as call:
        assert call("PUT", "a" + SMALL)[0] == 201
        for path, status, words in [
            ("a" + SMALL, 409, '"a"'),
            ("b", 400, "name a model"),
            (f"b?model={config}", 400, "unknown model"),
            ("b?model=gpt2&context=long", 400, "long"),
            ("b?model=gpt2&device-memory=1TiB", 400, "may not set device-memory"),
            ("b%00?model=gpt2", 400, "null character"),
            ("b?model=llama-3.1-405b", 422, "weights"),
            ("", 405, "use GET"),
        ]:
            found, body = call("PUT", path)
            assert (found, words in body["error"]) == (status, True), body
        shutil.rmtree(folder)
        assert [call("PUT", "b" + SMALL)[0], call("DELETE", "a")[0]] == [500, 500]
        assert list(call.devices()) == ["a"]


def test_a_damaged_state_file_stops_the_start_and_is_kept(java, tmp_path):
    state, half = tmp_path / "state.json", '{"schema": "accelplan.cluster/1", "claims": ['
    state.write_text(half)
    done = subprocess.run([*java, "p5.48xlarge", state, "0"], capture_output=True, text=True, timeout=120)
    assert (done.returncode, "state.json" in done.stderr, state.read_text()) == (1, True, half)
