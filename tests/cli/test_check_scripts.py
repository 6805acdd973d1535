"""accelplan check on shell scripts. Bash is the oracle for what a script passes to its engine."""

import shlex
import subprocess

import pytest
from test_check_files import jobs_in

SCRIPTS = [
    "A=2; B=${C:-${A:-9}}; vllm serve m -tp $B",
    'N=3; vllm serve m -tp "$((N * (1 + 1) - 2))" --max-model-len=$(($N*1000))',
    'ARGS="-tp 2"; ARGS+=" --enforce-eager"; vllm serve m $ARGS',
    'A=(\n  -tp 2  # it\'s two\n  --served-model-name "a b"\n); A+=(--max-num-seqs 3); vllm serve m "${A[@]}"',
    'go() { local m=$1; shift; vllm serve "$m" "$@"; }\ngo \'a b\' -tp 4',
    'function go {\n vllm serve m -tp "${1:-2}"\n}\ngo',
    "for n in 1 2 4; do vllm serve m -tp $n; done",
    "X=a; case $X in b) T=1 ;; a | c) T=2 ;; *) T=4 ;; esac; vllm serve m -tp $T",
    'T=1; if [[ $T -gt 1 ]]; then T=8; elif [ -n "$T" ]; then T=2; else T=4; fi; vllm serve m -tp $T',
    'E=0; [ "$E" = 1 ] && F=--enforce-eager || F=; : "${T:=2}"; vllm serve m $F ${T:+-tp $T}',
    'T=2; while [ $# -gt 0 ]; do case $1 in -t) T=$2; shift ;; esac; shift; done; vllm serve m -tp $T "$@"',
    "export T=2; U=3; env V=4 bash -euo pipefail -c 'vllm serve \"$1\" -tp $T -pp ${U:-1} --max-num-seqs $V' sh m",
    'C="vllm serve m -tp 2"; echo $C >/dev/null; eval "$C" 2>&1 </dev/null & wait',
    "cat >/dev/null <<EOF\nUsage: it's like\nvllm serve other -tp 8\nEOF\nvllm serve $'\\155' \\\n -tp 2 # -pp 2",
    "cd . && timeout 5 nohup vllm serve m -tp 2; command -v vllm >/dev/null; echo vllm serve x >/dev/null",
    'Q=false; A=(-tp 2); $Q && A+=(--enforce-eager); vllm serve m "${A[@]}"',
    "small() { [ $T = 1 ]; }; T=2; L=8; small && L=4; ! small && T=4; vllm serve m -tp $T --max-model-len $L",
    "Q=false; T=2; if $Q && [ $T = 2 ]; then T=4; fi; vllm serve m -tp $T",
    "ls >/dev/null && T=2 && vllm serve m -tp $T; mkdir -p d && P=2; true || P=4 && T=4; vllm serve m -tp $T -pp $P",
    "M=a; get() { local M=$1; declare T=8; declare -g P=2; }; T=2; get b; vllm serve $M -tp $T -pp $P",
    "T=2; (T=4; vllm serve a -tp $T); T=8 && true & wait; echo | { T=1; }; vllm serve b -tp $T",
    "go() { vllm serve m -tp ${T:-1}; }; T=4 go; go",
    "T=1; P=1; (( T *= 2 )); let P=T*2 N=3; ((N++)); vllm serve m -tp $T -pp $P --max-num-seqs $N",
    'set -euo pipefail; set -- x -tp 4; if false; then shift 2; fi; shift; vllm serve m "$@"',
    "set -a; T=2; set +a; P=2; bash -c 'vllm serve m -tp ${T:-1} -pp ${P:-1}'",
    "for n in 1 2 4; do [ $n = 2 ] && continue; vllm serve m -tp $n; done",
    "for n in 8 4 2; do if [ $n -le 4 ]; then T=$n; break; fi; done; vllm serve m -tp $T",
    "pick() { T=2; [ $T = 2 ] && return; T=4; }; pick; vllm serve m -tp $T",
    "go() { ls missing 2>/dev/null && return; T=2; vllm serve m -tp $T; }; go",
    "M=q-32B; T=1; case $M in *8B*) T=4 ;; *32[bB]) T=2 ;; esac; vllm serve $M -tp $T",
    "vllm serve a; if ! vllm serve b -tp 2; then exit 1; fi",
    "export T=2; bash <<'EOF'\nvllm serve m -tp ${T:-1}\nEOF",
    "T=2; eval 'P=4'; eval 'vllm serve m -tp ${T:-1} -pp $P'",
    'T=4; source "$(dirname $0)/settings.sh"; vllm serve $M -tp $T $MORE; serve_other',
    "export $(grep -v '^#' .env | xargs); vllm serve ${M:-other}",
]
SETTINGS = """\
T=${T:-1}
M=small
if [ $T -gt 2 ]; then
  M=large
fi
MORE="--max-num-seqs 3
  -pp 2"
serve_other() { vllm serve other; }
never_called() { vllm serve never; }
"""


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_gives_the_commands_that_bash_runs(cli, script):
    cli.write("bin/vllm", '#!/bin/bash\nprintf "%q " "$@" >>calls; echo >>calls\n').chmod(0o755)
    cli.write("settings.sh", SETTINGS)
    cli.write(".env", "# The model\nM=m\n")
    subprocess.run(["bash", "-c", script], cwd=cli.folder, env={"PATH": "bin:/usr/bin:/bin"}, check=True)
    calls = [shlex.split(line) for line in (cli.folder / "calls").read_text().splitlines()]
    real = [cli.json("check", "--list", "--", "vllm", *words)["jobs"][0] for words in calls]
    ours = jobs_in(cli, "a.sh", script)
    keys = ("model", "options", "unread")
    assert [[job[key] for key in keys] for job in ours] == [[job[key] for key in keys] for job in real]


def test_nothing_is_run_and_what_comes_from_outside_stays_unknown(cli):
    script = (
        "T=$(touch ran); if [ -f x ]; then S=1; else S=2; fi\nvllm serve $M -tp $T --max-num-seqs $S $MORE `touch ran`"
    )
    (job,) = jobs_in(cli, "a.sh", script)
    assert not (cli.folder / "ran").exists()
    assert job["model"] is None and job["options"] == {}
    assert job["unread"] == ["--tensor-parallel-size", "--max-num-seqs", "$MORE", "a computed value"]
    error = cli.error("check", "a.sh", "--on=8xH100", "--model=gpt2", env={"T": "2"})
    assert (error["reason"], error["line"]) == ("unknown_value", 2) and "--set-env T=VALUE" in error["message"]
    (job,) = cli.json("check", "a.sh", "--on=8xH100", "--set-env=T=2", "--set-env=M=qwen3-8b")["jobs"]
    assert job["plan"]["parallel"]["tp"] == 2 and job["plan"]["tight"]


def test_flags_that_may_be_added_leave_the_others_known(cli):
    (job,) = jobs_in(cli, "a.sh", 'A="-tp 2"; if nvidia-smi; then A="$A --enforce-eager"; fi; vllm serve m $A')
    assert job["options"] == {"tp": "2"} and job["unread"] == ["$A"]


def test_an_unknown_value_stays_a_variable_in_the_mended_command(cli):
    cli.write("a.sh", "vllm serve llama-3.1-8b --port $PORT --download-dir $HOME/models")
    fixed = cli.json("check", "a.sh", "--on=L4")["jobs"][0]["fixed"]
    assert '--port "${PORT:?}" --download-dir "${HOME:?}"/models' in fixed


@pytest.mark.parametrize(
    "change",
    [
        "nvidia-smi | grep -q H100 && T=1",
        "T[0]=1",
        "(( T <<= 1 ))",
        "pick() { nvidia-smi || return; T=1; }; pick",
        "for n in 1 4; do T=$n; nvidia-smi && break; done",
    ],
)
def test_a_change_that_may_have_happened_leaves_the_value_unknown(cli, change):
    (job,) = jobs_in(cli, "a.sh", f"T=2; {change}; vllm serve m -tp $T")
    assert job["unread"] == ["--tensor-parallel-size"]


@pytest.mark.parametrize(
    ("script", "unread"),
    [
        ("source /etc/site.env; vllm serve m -tp ${T:-1}", ["the variables of site.env"]),
        ("source /etc/site.env; vllm serve m -tp 1", []),
        ("source venv/bin/activate; source /opt/a.sh; vllm serve m -tp ${T:-1}", []),
    ],
)
def test_a_default_is_in_doubt_after_a_file_that_is_not_here(cli, script, unread):
    (job,) = jobs_in(cli, "a.sh", script)
    assert job["unread"] == unread


def test_a_job_of_a_sourced_file_has_the_line_that_leads_to_it(cli):
    cli.write("common.sh", "\n\n\n\nserve() {\n  vllm serve m\n}\n")
    (job,) = jobs_in(cli, "a.sh", "# For vllm\n. common.sh\nserve\n")
    assert job["line"] == 3


@pytest.mark.parametrize(
    ("header", "devices"),
    [
        ("#SBATCH --ntasks=1\n#SBATCH --gpus-per-task=h100:1", 1),
        ("#SBATCH -N 2 -n 4 --gpus-per-task=2", 8),
        ("#SBATCH --time=1:00\t# an hour\n#SBATCH\t--gres=gpu:1", 1),
        ("$ cat a.sbatch\n#SBATCH --gres=gpu:1", 1),
        ("#SBATCH --gres=gpu:1\nset -e\n#SBATCH --gres=gpu:4", 1),
    ],
)
def test_directives_are_read_as_sbatch_reads_them(cli, header, devices):
    (job,) = jobs_in(cli, "a.sbatch", f"#!/bin/bash\n{header}\nvllm serve m -tp 4\n")
    assert job["devices"] == devices
