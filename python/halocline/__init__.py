"""A solver for rotating, stratified, non-hydrostatic flow, on a GPU or on CPUs.

A Case says what to solve, and a Simulation steps it:

    case = halocline.Case("eady").set("grid.size", [48, 48, 12])
    simulation = halocline.Simulation(case, output="eady")
    simulation.run()
    simulation.dataset().b.isel(z=-1).plot()
"""

from halocline import _libraries
from halocline._case import Case
from halocline._native import BlowUpError, Error, GpuError, InputError, RunWarning, __version__
from halocline._simulation import Simulation

__all__ = [
    "BlowUpError",
    "Case",
    "Error",
    "GpuError",
    "InputError",
    "RunWarning",
    "Simulation",
    "__version__",
]

_libraries.announce_nvidia_wheels()
