"""Lists every function of the headers, for library.cpp: list_exports.py OUTPUT DEPFILE"""

import sys
from pathlib import Path

import api

output, depfile = sys.argv[1:]
Path(output).write_text("".join(f"EXPORT({function.c_name})\n" for function in api.load().functions))
api.write_depfile(depfile, output)
