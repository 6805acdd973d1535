# SWIG's module. It is private, and the facade gives its results their types.
from typing import Any

def __getattr__(name: str) -> Any: ...
