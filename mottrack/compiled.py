"""The decorator that turns a function into a cached numba kernel."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import config, njit, typeof, types
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, *, allocates: bool = True) -> Function:
    """Compile on first use, and keep the result on disk. Division by zero gives inf or NaN, as in numpy.

    A kernel is inlined into those that call it, so that splitting one into small ones costs no time.
    """
    options = {"error_model": "numpy", "forceinline": True, "_nrt": allocates}
    try:
        return njit(cache=True, **options)(function)  # type: ignore[call-overload]
    except RuntimeError:  # neither the install folder nor the user's cache folder can be written
        return njit(**options)(function)  # type: ignore[call-overload]


class Stage:
    """A kernel that Python calls on every frame, as `stage.call(...)`, without numba's check of the argument types.

    That check costs more than a small frame's arithmetic. So each array argument must have the dtype, dimensions
    and C layout that it had in the first call. Scalars are converted to their annotated types.
    """

    allocates = True

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.call: Callable[..., Any] = function if vars(config)["DISABLE_JIT"] else self._first_call

    def _first_call(self, *arguments: Any) -> Any:
        scalars = {"float": types.float64, "int": types.int64, "bool": types.boolean}
        hints = self.function.__annotations__.values()
        signature = tuple(scalars.get(hint) or typeof(value) for hint, value in zip(hints, arguments, strict=False))
        self._dispatcher = cast(Any, kernel(self.function, allocates=self.allocates))  # owns the machine code
        self.call = self._dispatcher.compile(signature)
        return self.call(*arguments)


class InPlaceStage(Stage):
    """A stage that makes no array. numba then keeps no count of references to its arguments, which is quicker."""

    allocates = False


class _CompileNotice(event.Listener):
    """Explains the pause of a first run. numba sends no event when it loads a kernel from its cache."""

    said = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.said and compilation.data["dispatcher"].py_func.__module__.startswith("mottrack."):
            self.said = True
            logging.getLogger("mottrack").warning("Compiling the kernels that this job needs. Each is done once.")

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
