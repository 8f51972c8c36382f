"""Refusing the arguments that firth has no counterpart for."""

from typing import Any

from ..errors import SettingError


def only_defaults(given: dict[str, Any], **defaults: Any) -> None:
    """Each of `given` must be one of `defaults`, at that value."""
    for name, value in given.items():
        if name not in defaults:
            raise TypeError(f"firth.gensim does not support the argument {name}")
        if value != defaults[name]:
            raise SettingError(f"firth.gensim supports {name} only at {defaults[name]!r}, not at {value!r}")
