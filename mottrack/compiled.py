"""The decorator that turns a function into a cached numba kernel."""

from __future__ import annotations

import hashlib
import inspect
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from numba import config, njit, typeof, types
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])
_NUMBA: Any = config  # it sets its attributes at run time
_SCALARS = {"float": types.float64, "int": types.int64, "bool": types.boolean}


def _source_digest() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


# numba's cache sees a change to a kernel's own file, but not to a callee or a constant in another, nor to its checks.
# It names its files after the function, so the package's whole source becomes a part of that name.
_VERSION = f"v{_source_digest()}"


def kernel(function: Function, *, allocates: bool = True) -> Function:
    """Compile on first use, and keep the result on disk. Division by zero gives inf or NaN, as in numpy.

    A kernel is inlined into those that call it, so that splitting one into small ones costs no time.
    """
    function.__qualname__ += f"_{_VERSION}_checked" if _NUMBA.BOUNDSCHECK else f"_{_VERSION}"
    options = {"error_model": "numpy", "forceinline": True, "_nrt": allocates}
    try:
        return njit(cache=True, **options)(function)  # type: ignore[call-overload]
    except RuntimeError:  # neither the install folder nor the user's cache folder can be written
        return njit(**options)(function)  # type: ignore[call-overload]


class Stage:
    """A kernel that Python calls on every frame. Scalars are converted to their annotated types.

    `stage.call(...)` takes any arrays, as a kernel does. Checking their types costs more than a small frame's
    arithmetic, so `stage.unchecked(...)` does not: each array must have the dtype, dimensions and layout that it had
    the first time, as a tracker's own arrays do. With NUMBA_BOUNDSCHECK=1 it raises an error if one has not.
    """

    allocates = True

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.unchecked: Callable[..., Any] = function if _NUMBA.DISABLE_JIT else self._first_call

    @cached_property
    def _dispatcher(self) -> Any:
        """It owns the machine code."""
        return kernel(self.function, allocates=self.allocates)

    @cached_property
    def _scalars(self) -> list[Any]:
        """For each parameter, the numba type that its annotation asks for, or None."""
        hints = (parameter.annotation for parameter in inspect.signature(self.function).parameters.values())
        return [_SCALARS.get(getattr(hint, "__name__", hint)) for hint in hints]

    def _types_of(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(arguments) != len(self._scalars):
            raise TypeError(f"{self.function.__name__} takes {len(self._scalars)} arguments, not {len(arguments)}")
        return tuple(scalar or typeof(value) for scalar, value in zip(self._scalars, arguments, strict=True))

    def call(self, *arguments: Any) -> Any:
        compiled = self.function if _NUMBA.DISABLE_JIT else self._dispatcher.compile(self._types_of(arguments))
        return compiled(*arguments)

    def _first_call(self, *arguments: Any) -> Any:
        self._first_types = self._types_of(arguments)
        self._compiled = self._dispatcher.compile(self._first_types)
        self.unchecked = self._verified_call if _NUMBA.BOUNDSCHECK else self._compiled
        return self._compiled(*arguments)

    def _verified_call(self, *arguments: Any) -> Any:
        if (given := self._types_of(arguments)) != self._first_types:
            raise TypeError(f"{self.function.__name__} was compiled for {self._first_types}, and is given {given}")
        return self._compiled(*arguments)


class InPlaceStage(Stage):
    """A stage that makes no array. numba then keeps no count of references to its arguments, which is quicker."""

    allocates = False


class _FirstRun(event.Listener):
    """Explains the pause of a first run, and deletes what other versions left in the cache.

    numba sends no event when it loads a kernel from its cache.
    """

    def __init__(self) -> None:
        self.said = False
        self.swept: set[str] = set()

    def on_start(self, compilation: event.Event) -> None:
        dispatcher = compilation.data["dispatcher"]
        if not dispatcher.py_func.__module__.startswith("mottrack."):
            return
        if (folder := dispatcher.stats.cache_path) and folder not in self.swept:
            self.swept.add(folder)
            for path in Path(folder).glob("*.nb[ic]"):
                if _VERSION not in path.name:
                    with suppress(OSError):  # another process may be doing the same
                        path.unlink()
        if not self.said:
            self.said = True
            logging.getLogger("mottrack").warning("Compiling the kernels that this job needs. Each is done once.")

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _FirstRun())
