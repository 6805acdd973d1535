"""`python -m accelplan` runs the wheel's command, which need not be on the PATH."""

import os
import sys
from importlib import metadata
from pathlib import Path


def main() -> None:
    # `pip install --target` puts the command beside the package, and records a place where it is not.
    places = [Path(__file__).parents[1] / "bin/accelplan"]
    places += [Path(file.locate()) for file in metadata.files("accelplan") or () if file.name == "accelplan"]
    command = next((place for place in places if place.is_file()), None)
    if command is None:
        sys.exit("accelplan: this package was installed without its command")
    os.execv(command, ["accelplan", *sys.argv[1:]])


if __name__ == "__main__":
    main()
