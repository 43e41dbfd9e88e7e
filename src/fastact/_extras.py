"""Importing optional dependencies."""

import importlib
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {module}: run `pip install {module}`, "
            f'or `pip install ".[{extra}]"` in a checkout of fastact',
            name=module,
        ) from error
