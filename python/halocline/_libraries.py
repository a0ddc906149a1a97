"""Finds the NVRTC and cuFFT that the extras bring."""

import importlib.util
import os
from pathlib import Path

_VARIABLE = "HALOCLINE_CUDA_LIBRARIES"
# Where the wheels for CUDA 13 and for CUDA 12 put them.
_FOLDERS = ("cu13/lib", "cuda_nvrtc/lib", "cufft/lib")


def announce_nvidia_wheels() -> None:
    """Adds their folders to those that the solver searches, after any that the user gave."""
    package = importlib.util.find_spec("nvidia")
    roots = (package and package.submodule_search_locations) or []
    found = [
        str(path) for root in roots for name in _FOLDERS if (path := Path(root, name)).is_dir()
    ]
    if found:
        given = os.environ.get(_VARIABLE, "").split(os.pathsep)
        os.environ[_VARIABLE] = os.pathsep.join(dict.fromkeys(filter(None, given + found)))
