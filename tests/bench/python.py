"""The Python package beside the same calls from C (bindings.cpp)."""

import json
import subprocess
import sys
import time

from _harness import BUILD, ROOT, Table, ours, timings

SITE = BUILD / "site"


def seconds_per_call(body):
    """As timing.hpp does it, except that `body` holds the loop."""

    def batch(calls):
        start = time.perf_counter()
        body(calls)
        return time.perf_counter() - start

    calls = 1
    while batch(calls) < 0.01:
        calls *= 2
    return min(batch(calls) for _ in range(15)) / calls


def measure():
    sys.path.insert(0, str(SITE))
    import accelplan

    model, topology = accelplan.model("llama-3.1-70b"), accelplan.topology("p5.48xlarge")
    fp32, used = accelplan.DataType.FP32, accelplan.MemoryKind.USED

    def nothing():
        pass

    def empty(calls):
        for _ in range(calls):
            nothing()

    def size(calls):
        for i in range(calls):
            accelplan.tensor_bytes(fp32, (1 + i % 64, 3, 224, 224))

    def selection(calls):
        for _ in range(calls):
            assert accelplan.Selection.from_text("0,2,5", cuda_count=8).ids

    def plan(calls):
        for i in range(calls):
            made = accelplan.plan(model, topology, context=1024 * (1 + i % 64))
            assert made.fits and made.tp * made.pp * made.dp >= 2 and made.memory_bytes(used)

    print(json.dumps({body.__name__: seconds_per_call(body) for body in (empty, size, selection, plan)}))


def main():
    script = 'source scripts/common.sh && scripts/setup swig python && install_wheel build/bench "$0"'
    subprocess.run(["bash", "-c", script, SITE], cwd=ROOT, check=True, stdout=sys.stderr)
    own, c = timings([sys.executable, __file__, "measure"]), ours("bindings")
    table = Table("Python")
    table.beside("A tensor's size", own["size"], "C", c["size"])
    table.beside("A selection", own["selection"], "C", c["selection"])
    table.beside("A plan", own["plan"], "C", c["plan"])
    table.at_most("A plan", own["plan"], "C and 100 empty calls", c["plan"] + 100 * own["empty"], 1)


if __name__ == "__main__":
    measure() if sys.argv[1:] else main()
