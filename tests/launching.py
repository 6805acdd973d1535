"""What the tests of launch files share: awkward text, and a program that records how it was started."""

import json
import os
import subprocess
import sys

AWKWARD_TEXTS = [
    "/models/my llama ",
    "it's \"new\" \\ 'x'\\",
    "$(touch ran)`touch ran`;touch ran&",
    "a\ntouch ran\n#SBATCH --nodes=9\n#PBS -l nodes=9\r\nEOF\n}",
    "$(HF_TOKEN) $$(HOME) $$ ${local_rank} $rank $head $1 !! %j",
    "模型🙂 * ~ {a,b} [x]",
    "\x01\x7f\x1b[0m\t\x85\x9f\u2028\u2029\ufeff\uffff",
    "on",
    "1e3",
    "a: b # c",
]

RECORDER = f"""#!{sys.executable} -IS
import json, os, sys
record = {{"argv": [os.path.basename(sys.argv[0]), *sys.argv[1:]], "env": dict(os.environ)}}
paths = [word.rpartition("=")[2] for word in [*sys.argv[1:], *os.environ.values()]]
paths = [path for path in paths if path.endswith((".json", ".yaml")) and os.path.isfile(path)]
record["files"] = {{os.path.basename(path): open(path).read() for path in paths}}
with open(os.path.join(os.environ["RECORDS"], str(os.getpid())), "w") as file:
    json.dump(record, file)
"""


class Recorder:
    """Stands in for every program that a launch starts."""

    def __init__(self, folder):
        self.folder, self.records = folder, folder / "records"
        self.records.mkdir()
        (folder / "bin").mkdir()
        for name in ("vllm", "python3", "torchrun", "ray", "record"):
            (folder / "bin" / name).write_text(RECORDER)
            (folder / "bin" / name).chmod(0o755)
        self.env = {"PATH": f"{folder}/bin:{os.defpath}", "RECORDS": str(self.records), "TMPDIR": str(folder)}

    def use_real(self, program):
        (self.folder / "bin" / program.name).unlink()
        (self.folder / "bin" / program.name).symlink_to(program)

    def take(self):
        """What has started since the last call, oldest first."""
        paths = sorted(self.records.iterdir(), key=lambda path: path.stat().st_mtime_ns)
        records = [json.loads(path.read_text()) for path in paths]
        for path in paths:
            path.unlink()
        assert not (self.folder / "ran").exists()
        return records

    def run(self, *command, **env):
        subprocess.run(command, cwd=self.folder, env=self.env | env, check=True, timeout=120)
        return self.take()


def save_plan(cli, *arguments):
    return cli.write("plan.json", cli.json("plan", *arguments))


def after(argv, flag):
    return argv[argv.index(flag) + 1]


def save_cluster(cli, *names):
    """Machines of four H100s, in this order."""
    topology = cli.json("topology", "--on=4xH100_SXM", f"--nodes={len(names)}")
    for machine, name in zip(topology["machines"], names, strict=True):
        machine["name"] = name
    return cli.write("cluster.json", topology)


def mesh_sizes(plan):
    """A training plan's axes, slowest first."""
    return {axis: plan["parallel"][axis] for axis in ("pp", "dp", "cp", "tp")}
