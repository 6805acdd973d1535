"""A real Kubernetes control plane, and the example extender, on loopback."""

import json
import secrets
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / ".tools/kubernetes/bin"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class ControlPlane:
    """etcd and kube-apiserver. With no kubelet and no controllers, nothing that is created ever runs."""

    def __init__(self, folder):
        self.folder, self.config, self.processes = folder, folder / "kubeconfig", {}

    @contextmanager
    def running(self, program, *arguments, env=None):
        log = self.folder / f"{Path(program).name}.log"
        command = [program, *arguments]
        with (
            log.open("w") as output,
            subprocess.Popen(command, cwd=self.folder, env=env, stdout=output, stderr=output) as process,
        ):
            self.processes[log] = process
            try:
                yield
            finally:
                process.kill()
                del self.processes[log]

    def wait_for(self, what, probe):
        """The probe's first true result."""
        deadline = time.monotonic() + 240
        while not (found := probe()):
            for log, process in self.processes.items():
                assert process.poll() is None, f"{log.stem} ended:\n{log.read_text()[-3000:]}"
            assert time.monotonic() < deadline, f"gave up waiting for {what}; the logs are in {self.folder}"
            time.sleep(0.3)
        return found

    @contextmanager
    def started(self):
        store, port, token = f"http://127.0.0.1:{free_port()}", free_port(), secrets.token_hex()
        (self.folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        key = ["openssl", "genrsa", "-out", "accounts.key", "2048"]
        subprocess.run(key, cwd=self.folder, check=True, capture_output=True)
        server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "certs/apiserver.crt"}
        config = {
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
            "current-context": "test",
        }
        self.config.write_text(json.dumps(config))
        etcd = f"""--listen-client-urls={store} --advertise-client-urls={store}
            --listen-peer-urls=http://127.0.0.1:{free_port()}"""
        # The two plugins wait for controllers: one for a pod's account, and one to lift a new node's taint.
        api_server = f"""--etcd-servers={store} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
            --secure-port={port} --endpoint-reconciler-type=none --cert-dir=certs --token-auth-file=tokens.csv
            --authorization-mode=RBAC --service-account-issuer=https://localhost
            --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key
            --service-cluster-ip-range=10.0.0.0/16 --disable-admission-plugins=ServiceAccount,TaintNodesByCondition"""
        with ExitStack() as stack:
            stack.enter_context(self.running(PROGRAMS / "etcd", *etcd.split()))
            stack.enter_context(self.running(PROGRAMS / "kube-apiserver", *api_server.split()))
            self.wait_for("the API server", lambda: self.kubectl("get", "namespace", "default").returncode == 0)
            yield self

    def kubectl(self, *arguments, stdin=""):
        command = [PROGRAMS / "kubectl", "--kubeconfig", self.config, "--cache-dir", self.folder / "cache", *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, text=True)

    def json(self, *arguments, stdin=""):
        """The objects that a command prints."""
        done = self.kubectl(*arguments, "--output=json", stdin=stdin)
        assert done.returncode == 0, done.stderr + stdin
        found, rest = [], done.stdout
        while rest:
            printed, end = json.JSONDecoder().raw_decode(rest)
            found += printed["items"] if printed["kind"] == "List" else [printed]
            rest = rest[end:].lstrip()
        return found

    def create(self, *objects):
        return self.json("create", "-f-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
