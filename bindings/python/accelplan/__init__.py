"""Plans how a model fits on accelerators: in which mesh, on which devices, and with how many bytes on each.

>>> plan("llama-3.1-70b", on="p5.48xlarge", context="32k").fits
True
"""

import importlib as _importlib
import typing as _typing

from . import _api
from ._api import *  # noqa: F403
from ._conveniences import check as check
from ._conveniences import mesh as mesh
from ._conveniences import model as model
from ._conveniences import plan as plan
from ._conveniences import recommend as recommend
from ._conveniences import suggest as suggest
from ._conveniences import topology as topology
from ._enums import *  # noqa: F403
from ._errors import Error as Error
from ._errors import FileError as FileError
from ._errors import InvalidArgumentError as InvalidArgumentError
from ._errors import LimitError as LimitError
from ._errors import MissingFileError as MissingFileError
from ._errors import NotFoundError as NotFoundError
from ._errors import ParseError as ParseError
from ._errors import UnavailableError as UnavailableError
from ._errors import UnsupportedError as UnsupportedError
from ._option_types import LaunchOptions as LaunchOptions
from ._option_types import Options as Options

__version__ = _api.version()

if _typing.TYPE_CHECKING:
    from . import records as records
else:

    def __getattr__(name: str) -> object:
        # Imported on first use, because its dataclasses are slow to define.
        if name == "records":
            return _importlib.import_module(".records", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
