import enum
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_THREADS: int

class Rule(enum.IntFlag):
    FINITE = ...
    NONZERO = ...
    NON_NEGATIVE = ...
    BOUND = ...
    UPPER = ...
    CLAMP = ...
    APPROXIMATION = ...

class Parameters:
    owner: str
    names: tuple[str, ...]
    def __init__(self, owner: str, **rules: int) -> None: ...
    def checked(self, values: tuple[Any, ...], dtype: np.dtype[Any]) -> tuple[float, ...]: ...

class Program:
    expression: str
    inputs: tuple[str, ...]
    def __init__(self, expression: str) -> None: ...
    def run(
        self,
        rules: Parameters,
        values: tuple[Any, ...],
        inputs: tuple[Any, ...],
        out: object,
        dtype: np.dtype[Any] | None = None,
    ) -> Any: ...
    def sum(
        self,
        rules: Parameters,
        values: tuple[Any, ...],
        dtype: np.dtype[Any],
        inputs: tuple[NDArray[Any], ...],
        out: NDArray[Any],
        over_trailing: bool,
    ) -> None: ...

class Unary:
    def __init__(
        self, program: Program, rules: Parameters, general: Callable[..., Any]
    ) -> None: ...
    def call(
        self, x: object, out: object, where: object, values: tuple[Any, ...] = (), /
    ) -> Any: ...

def with_shortcut(
    function: Callable[..., Any], program: Program, rules: Parameters, defaults: tuple[Any, ...]
) -> Callable[..., Any]: ...
def backend_names() -> list[str]: ...
def use_backend(name: str, /) -> None: ...
def get_num_threads() -> int: ...
def set_num_threads(count: int, /) -> None: ...
def new_ufunc(name: str, program: Program, dtypes: list[np.dtype[Any]]) -> np.ufunc: ...
def rows(
    kernel: str,
    rules: Parameters,
    values: tuple[Any, ...],
    inputs: tuple[Any, ...],
    out: object,
    axis: object,
) -> Any: ...
