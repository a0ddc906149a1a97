"""A case being solved."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from halocline import _native
from halocline._case import Case
from halocline._interrupt import deferred_signals
from halocline._native import InputError
from halocline._values import in_seconds

# They are imported when first needed, so that the command starts at once.
if TYPE_CHECKING:
    from datetime import timedelta

    import numpy as np
    import xarray as xr
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Self


def _listed(devices: Iterable[int] | Literal["all"]) -> list[int] | None:
    if isinstance(devices, str) and devices == "all":
        return None
    listed = list(devices) if isinstance(devices, Iterable) else [None]
    numbers = [int(each) for each in listed if isinstance(each, Integral) and int(each) >= 0]
    if len(numbers) < len(listed):
        raise InputError(f'`devices` is "all", or a list of GPUs as in [0, 1], not {devices!r}')
    return numbers


class Simulation:
    """A case being solved. As a context manager, it is closed at the end."""

    def __init__(
        self,
        case: Case | str | os.PathLike[str] | Mapping[str, object],
        *,
        output: str | os.PathLike[str] | None = None,
        backend: Literal["auto", "gpu", "cpu"] = "auto",
        precision: Literal["f64", "f32"] = "f64",
        threads: int | None = None,
        device: int = 0,
        devices: Iterable[int] | Literal["all"] | None = None,
        overwrite: bool = False,
        resume: bool = False,
        debug_gpu: bool = False,
    ) -> None:
        """Checks the case and sets its initial state. The options are the command's flags.

        Without an `output` folder, nothing is written.
        """
        if device < 0 or (threads is not None and threads < 1):
            raise InputError("`device` counts from 0, and `threads` from 1")
        if device != 0 and devices is not None:
            raise InputError("a run takes `device` or `devices`, not both")
        options = {
            "output": output,
            "backend": backend,
            "precision": precision,
            "threads": threads,
            "devices": [device] if devices is None else _listed(devices),
            "overwrite": overwrite,
            "resume": resume,
            "debug_gpu": debug_gpu,
        }
        case = case if isinstance(case, Case) else Case(case)
        self._native = _native.Simulation(case._native, options)
        self._backend, self._hardware, self._fields = self._native.describe()
        self._has_folder = output is not None
        self._callbacks: list[Callable[[Simulation], object]] = []
        self._coordinates: dict[str, dict[str, NDArray[np.float64]]] = {}
        # Another thread waits for its turn, but a callback need not.
        self._turn = threading.RLock()
        # Python's exit would otherwise leave the files open.
        weakref.finalize(self, self._native.close)

    def run(self) -> None:
        """Steps to the end of the case.

        Ctrl-C finishes the step, writes a checkpoint if there is a folder, and then raises
        KeyboardInterrupt. Another call goes on from there. With a folder, SIGTERM, SIGUSR1, SIGUSR2,
        SIGHUP and SIGXCPU write a checkpoint too, and then raise SystemExit with the status 75.
        """
        self._advance(None)

    def step(self, count: int = 1) -> None:
        """Takes so many steps, or as many as are left."""
        if count < 0:
            raise InputError(f"a simulation cannot take {count} steps")
        self._advance(count)

    def _advance(self, steps: int | None) -> None:
        with self._turn, deferred_signals(can_checkpoint=self._has_folder) as arrived:
            self._native.advance(steps, self._call_back, lambda: bool(arrived))
            if arrived and self._has_folder and not self.finished:
                self.checkpoint()

    def _call_back(self, number: int) -> None:
        self._callbacks[number](self)

    def add_callback(
        self,
        function: Callable[[Simulation], object],
        *,
        every: float | str | timedelta | np.timedelta64 | None = None,
        every_steps: int | None = None,
    ) -> None:
        """Calls `function` with the simulation, at the start and after each interval.

        `every` is in seconds, a timedelta or such as "2 hours", and steps land on those times. The
        call comes before the records of its time, and may read and set fields. An exception ends
        the run.
        """
        if (every is None) == (every_steps is None) or not callable(function):
            raise InputError("a callback takes a function, and one of `every` and `every_steps`")
        with self._turn:
            interval = str(every_steps if every is None else in_seconds(every, "every"))
            self._native.add_callback(len(self._callbacks), interval, every is None)
            self._callbacks.append(function)

    def checkpoint(self) -> Path:
        """Writes a checkpoint of the present state, and gives its path."""
        with self._turn:
            return self._native.checkpoint(self._call_back, bool)

    def field(self, name: str) -> NDArray[np.float64]:
        """A copy of u, v, w or a tracer, without its background, indexed [z, y, x] from the bottom.

        A diagnostic or a definition must be listed by an output that has no slice or mean, or else
        be taken with `evaluate`.
        """
        with self._turn:
            return self._native.field(name)["values"]

    def evaluate(self, formula: str) -> NDArray[np.float64]:
        """Any formula or diagnostic, such as "w * b", on the present state, indexed [z, y, x].

        It lies at the cell centres, unless it is a field or a diagnostic alone, or at(..., 'ccf').
        """
        with self._turn:
            return self._native.evaluate(formula)

    def parameter(self, name: str) -> float:
        """The present value of a parameter."""
        with self._turn:
            return self._native.parameter(name)

    def set_parameter(self, name: str, value: float) -> None:
        """Changes a parameter that the case lists in `adjustable`, without compiling again."""
        with self._turn:
            self._native.set_parameter(name, value)

    def set_field(self, name: str, values: ArrayLike) -> None:
        """Replaces a field or an auxiliary field, with values that broadcast to its [z, y, x].

        A DataArray goes by the names of its dimensions, and the direction of its coordinates.
        Before the run goes on, a velocity loses its divergence.
        """
        from halocline._arrays import on_points

        with self._turn:
            if name not in self._coordinates:
                self._coordinates[name] = self._native.field(name)["coordinates"]
            self._native.set_field(name, on_points(name, values, self._coordinates[name]).ravel())

    def dataset(self, *names: str) -> xr.Dataset:
        """Copies of some fields, or of all, with the coordinates that output files have."""
        import xarray as xr

        with self._turn:
            fields = {name: self._native.field(name) for name in names or self._fields}
            dataset = xr.Dataset(coords={"time": ((), self.time, {"units": "s"})})
        for name, field in fields.items():
            for dimension, points in field["coordinates"].items():
                dataset.coords[dimension] = (dimension, points, {"units": "m"})
            labels = {"units": field["units"], "long_name": field["long_name"]}
            known = {key: label for key, label in labels.items() if label is not None}
            dataset[name] = (tuple(field["coordinates"]), field["values"], known)
        return dataset

    def particles(self, name: str, variable: str) -> NDArray[np.float64]:
        """A copy of "x", "y", "z" or a state variable, for each particle of a set."""
        with self._turn:
            return self._native.particles(name, variable)

    def _progress(self) -> tuple[float, int, bool]:
        with self._turn:
            return self._native.progress()

    @property
    def time(self) -> float:
        """The model time, in seconds."""
        return self._progress()[0]

    @property
    def steps(self) -> int:
        """How many steps have been taken."""
        return self._progress()[1]

    @property
    def finished(self) -> bool:
        """Whether the run has reached the case's end. Its files are then closed."""
        return self._progress()[2]

    @property
    def backend(self) -> str:
        """Where it runs: "gpu" or "cpu"."""
        return self._backend

    @property
    def hardware(self) -> str:
        """Where it runs in words, with the reason if a GPU was passed over."""
        return self._hardware

    def close(self) -> None:
        """Closes the files and frees the memory now, rather than when Python sees fit."""
        with self._turn:
            self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<halocline.Simulation of {', '.join(self._fields)} on {self._hardware}>"
