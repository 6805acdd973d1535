"""Plans a model with only the standard library: python3 dlopen.py llama-3.1-70b p5.48xlarge"""

import ctypes
import sys
from contextlib import ExitStack
from ctypes import byref, c_char_p, c_int64, c_void_p


class PlanningError(Exception):
    pass


def verdict(model_name: str, hardware: str) -> str:
    library = ctypes.CDLL("libaccelplan.so.1")
    if (version := library.accelplan_abi_version()) != 1:
        raise PlanningError(f"the library has ABI version {version}, not 1")
    library.accelplan_error_message.restype = c_char_p
    library.accelplan_plan_tp.restype = c_int64

    with ExitStack() as handles:

        def make(kind: str, verb: str, *inputs: object) -> c_void_p:
            handle, error = c_void_p(), c_void_p()
            if library[f"accelplan_{kind}_{verb}"](*inputs, byref(handle), byref(error)) != 0:
                handles.callback(library.accelplan_error_free, error)
                raise PlanningError(library.accelplan_error_message(error).decode())
            handles.callback(library[f"accelplan_{kind}_free"], handle)
            return handle

        model = make("model", "from_name", model_name.encode())
        topology = make("topology", "from_name", None, hardware.encode())
        plan = make("plan", "create", model, topology, None)
        return (
            f"{'fits' if library.accelplan_plan_fits(plan) else 'does not fit'}, tp {library.accelplan_plan_tp(plan)}"
        )


if __name__ == "__main__":
    try:
        if len(sys.argv) != 3:
            raise PlanningError(f"usage: {sys.argv[0]} MODEL HARDWARE")
        print(verdict(*sys.argv[1:]))
    except (OSError, PlanningError) as failure:
        print(failure, file=sys.stderr)
        sys.exit(2)
