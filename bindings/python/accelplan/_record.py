"""What the generated records stand on."""

from typing import Any


def plain(value: Any) -> Any:
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    return [plain(each) for each in value] if isinstance(value, list) else value


class Record:
    def to_dict(self) -> dict[str, Any]:
        """Its JSON, as `json.loads` would give it."""
        return {name.rstrip("_"): plain(value) for name, value in vars(self).items()}
