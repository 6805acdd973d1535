"""hf:// against a stand-in for the Hub on the loopback interface."""

import contextlib
import http.server
import os
import re
import socket
import threading
import urllib.parse

import pytest
from safetensors_files import PARAMETERS, checkpoint, header, llama, shard_name
from test_screens import shown_until

COMMIT = "c" * 40
TOKEN = "hf_made_up"


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        hub = self.server
        name = urllib.parse.unquote(self.path.rsplit("/", 1)[1])
        hub.requests.append((self.path, self.headers))
        if (reply := hub.intercept(self.path, name)) == "silence":
            hub.stopping.wait()
        elif reply == "drip":
            self.send_response(200)
            self.end_headers()
            while not hub.stopping.wait(0.05):
                self.wfile.write(b" " * 100)
        elif reply == "stall":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{")
            hub.stopping.wait()
        elif reply == "hang up":
            self.close_connection = True
        elif reply:
            self.answer(*reply)
        elif name not in hub.files:
            self.answer(404, {"X-Error-Code": "EntryNotFound"})
        elif hub.takes_ranges and (span := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))):
            self.answer(206, {}, hub.files[name][int(span[1]) : int(span[2]) + 1])
        else:
            self.answer(200, {"X-Repo-Commit": COMMIT}, hub.files[name])

    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for key, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(key, value)
        self.end_headers()
        self.wfile.write(body)
        self.server.sent += len(body)


class Hub(http.server.ThreadingHTTPServer):
    request_queue_size = 32

    def __init__(self, host):
        super().__init__((host, 0), Handler)
        self.url = f"http://{host}:{self.server_port}"
        self.files, self.requests, self.sent, self.takes_ranges = checkpoint(llama()), [], 0, True
        self.intercept = lambda path, name: None
        self.stopping = threading.Event()

    def handle_error(self, request, address):
        """A client that has read enough hangs up."""

    def tokens(self):
        return {headers["Authorization"] for _, headers in self.requests}


@contextlib.contextmanager
def serving(host="127.0.0.1"):
    with Hub(host) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.stopping.set()
            server.shutdown()


@pytest.fixture
def hub(monkeypatch, tmp_path):
    for name in [
        name
        for name in os.environ
        if name.startswith(("HF_", "HUGGING", "TRANSFORMERS_")) or name.lower().endswith("_proxy")
    ]:
        monkeypatch.delenv(name)
    with serving() as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url + "/")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
        yield server


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_only_the_header_is_read(cli, hub, takes_ranges):
    hub.takes_ranges = takes_ranges
    hub.files["model.safetensors"] = header(llama(), long="x" * 200_000) + bytes(64 << 20)
    model = cli.json("model", "hf://org/tiny")
    assert (model["name"], model["source"], model["parameters"]) == ("org/tiny", "org/tiny", PARAMETERS)
    assert model["exact"] and hub.sent < 400_000 and hub.tokens() == {None}


def test_shards_come_from_one_commit(cli, hub):
    hub.files = checkpoint(llama(dtype="F32"), shards=12)
    assert cli.json("model", "hf://org/tiny@refs/pr/1")["weight_bytes"] == 4 * PARAMETERS
    first, *rest = (path for path, _ in hub.requests)
    assert first == "/org/tiny/resolve/refs%2Fpr%2F1/config.json"
    assert all(path.startswith(f"/org/tiny/resolve/{COMMIT}/") for path in rest)

    del hub.files[shard_name(7, 12)]
    error = cli.error("model", "hf://org/tiny")
    assert (error["reason"], error["file"]) == ("missing_shard", f"hf://org/tiny/{shard_name(7, 12)}")


@pytest.mark.parametrize("kept", ["config.json", "model.safetensors"])
def test_the_config_or_the_header_is_enough(cli, hub, kept):
    hub.files = {kept: hub.files[kept]}
    assert cli.json("model", "hf://org/tiny")["parameters"] == PARAMETERS


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({}, "no_such_file"),
        ({"config.json": b"<html>"}, "syntax"),
        ({"model.safetensors": b""}, "syntax"),
        ({"model.safetensors.index.json": b"[1"}, "syntax"),
        ({"model.safetensors.index.json": b'{"weight_map": {"a": "../b"}}'}, "syntax"),
    ],
)
def test_bad_files_are_named(cli, hub, files, reason):
    hub.files = files
    error = cli.error("model", "hf://org/tiny")
    assert (error["reason"], error["file"]) == (reason, "/".join(["hf://org/tiny", *files]))


@pytest.mark.parametrize("host", ["127.0.0.2", "127.0.0.1"], ids=["another host", "another port"])
def test_the_token_stays_with_the_hub(cli, hub, host):
    with serving(host) as store:

        def redirect(path, name):
            if not path.startswith("/moved"):
                return 307, {"Location": "/moved" + path}
            return (302, {"Location": store.url + path}) if name.endswith(".safetensors") else None

        hub.intercept = redirect
        assert cli.json("model", "hf://org/tiny", env={"HF_TOKEN": TOKEN})["parameters"] == PARAMETERS
        assert (hub.tokens(), store.tokens()) == ({f"Bearer {TOKEN}"}, {None})
        assert store.requests[0][1]["Range"].startswith("bytes=0-")


def test_a_saved_token_is_used(cli, hub):
    cli.write("home/token", TOKEN + "\n")
    cli.json("model", "hf://org/tiny")
    assert hub.tokens() == {f"Bearer {TOKEN}"}


def test_variables_in_the_tokens_path_are_replaced(cli, hub):
    cli.write("d/mes/$NOT_SET", TOKEN)
    cli.json("model", "hf://org/tiny", env={"HF_TOKEN_PATH": "$DISK/${WHO}s/$NOT_SET", "DISK": "d", "WHO": "me"})
    assert hub.tokens() == {f"Bearer {TOKEN}"}


INVALID = {"X-Error-Message": "Invalid credentials in Authorization header"}
REFUSALS = {
    "gated": ((401, {"X-Error-Code": "GatedRepo"}), "", "gated", "then set HF_TOKEN", 1),
    "not granted": ((403, {"X-Error-Code": "GatedRepo"}), TOKEN, "gated", "has no access", 1),
    "missing": ((404, {"X-Error-Code": "RepoNotFound"}), TOKEN, "no_such_repository", "check its name", 1),
    "private": ((401, {}), "", "no_such_repository", "if it is private, set HF_TOKEN", 1),
    "revision": ((404, {"X-Error-Code": "RevisionNotFound"}), "", "no_such_revision", '"v9"', 1),
    "expired": ((401, INVALID), TOKEN, "bad_token", "expired", 1),
    "disabled": ((403, {"X-Error-Message": "It is disabled."}), "", "forbidden", "It is disabled.", 1),
    "long limit": ((429, {"RateLimit": '"resolvers";r=0;t=240'}), "", "rate_limited", "in 240 s", 1),
    "lasting limit": ((429, {"Retry-After": "0"}), TOKEN, "rate_limited", "rate limit", 4),
    "down": ((503, {}), "", "network", "HTTP 503", 4),
    "loop": ((302, {"Location": "/again"}), "", "network", "too many times", 11),
    "silent": ("silence", "", "timeout", "no answer for 1 s", 4),
    "endless": ("drip", "", "timeout", "did not finish sending config.json in 10 s", 1),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_refusal_is_explained(cli, hub, case):
    reply, token, reason, words, requests = REFUSALS[case]
    hub.intercept = lambda path, name: reply
    timeout = "1" if isinstance(reply, str) else "60"
    error = cli.error("model", "hf://org/tiny@v9", env={"HF_TOKEN": token, "HF_HUB_DOWNLOAD_TIMEOUT": timeout})
    assert (error["reason"], len(hub.requests)) == (reason, requests)
    assert words in error["message"] and TOKEN not in error["message"]


def test_a_body_that_stalls_is_given_up(cli, hub):
    hub.intercept = lambda path, name: "stall"
    assert cli.error("model", "hf://org/tiny", env={"HF_HUB_DOWNLOAD_TIMEOUT": "1"})["reason"] == "timeout"


def test_a_connection_that_is_never_made_is_given_up(cli, hub):
    # Nothing accepts, so the TLS handshake gets no reply.
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        env = {"HF_ENDPOINT": f"https://127.0.0.1:{deaf.getsockname()[1]}", "HF_HUB_DOWNLOAD_TIMEOUT": "1"}
        assert cli.error("model", "hf://org/tiny", env=env)["reason"] == "timeout"


def test_a_redirect_reads_no_local_file(cli, hub):
    local = cli.write("local.json", hub.files["config.json"])
    hub.intercept = lambda path, name: (302, {"Location": local.as_uri()})
    assert "not HTTPS" in cli.error("model", "hf://org/tiny")["message"]


def test_a_gated_model_points_to_its_preset(cli, hub):
    hub.intercept = lambda path, name: (401, {"X-Error-Code": "GatedRepo"})
    assert "for its preset" in cli.error("model", "hf://openai-community/gpt2")["message"]


def test_passing_failures_are_tried_again(cli, hub):
    failures = [(429, {"Retry-After": "1"}), (502, {}), "hang up"]
    hub.intercept = lambda path, name: failures.pop() if failures else None
    assert cli.json("model", "hf://org/tiny")["parameters"] == PARAMETERS
    assert failures == []


def test_no_request_is_made_for_a_bad_address_or_offline(cli, hub):
    for address in ("hf://", "hf://a/b/c", "hf://../b", "hf://a/b?c", "hf://a/b@", "hf://a/b@.."):
        assert cli.error("model", address)["reason"] == "usage", address
    for variable in ("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"):
        assert cli.error("model", "hf://org/tiny", env={variable: "1"})["reason"] == "offline"
    assert cli.error("model", "org/tiny")["reason"] == "not_cached"
    assert hub.requests == []


def test_only_a_terminal_shows_progress(cli, hub):
    hub.files = checkpoint(llama(), shards=3)
    assert cli.run("model", "hf://org/tiny").stderr == ""
    seen = threading.Event()

    def hold_the_shards(path, name):
        if "-of-" in name:
            seen.wait()

    hub.intercept = hold_the_shards
    shown_until([cli.path, "model", "hf://org/tiny"], b"Reading header 1 of 3 from hf://org/tiny (", seen.set)


def test_libcurl_is_loaded_only_for_the_hub(cli, hub):
    loads = [b"libcurl" in cli.run("model", m, env={"LD_DEBUG": "files"}).stderr.encode() for m in ("gpt2", "hf://a/b")]
    assert loads == [False, True]
