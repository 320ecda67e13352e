"""Compiles a function with Numba, once for each installation."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable[..., Any], *signature: object) -> Any:
    """Our functions check every length themselves. Numba's own checks stand behind those."""
    try:
        return numba.njit(*signature, cache=True, boundscheck=True)(function)
    except (RuntimeError, OSError):  # neither the installation nor the home folder can be written
        return numba.njit(*signature, boundscheck=True)(function)
