"""`doctor` in environments that hold the wheel and one extra each, with a stand-in for the driver."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ENVIRONMENTS = Path(os.environ.get("HALOCLINE_ENVIRONMENTS", "target/environments")).absolute()
# One A100, with 100 MiB free. It answers what doctor asks before any launch.
DRIVER = r"""
#include <stdlib.h>
#include <string.h>
#define SUCCEED(name) int name() { return 0; }
SUCCEED(cuInit) SUCCEED(cuDeviceGet) SUCCEED(cuDevicePrimaryCtxRetain) SUCCEED(cuCtxSetCurrent)
SUCCEED(cuDevicePrimaryCtxRelease_v2) SUCCEED(cuStreamCreate) SUCCEED(cuStreamSynchronize)
SUCCEED(cuStreamDestroy_v2) SUCCEED(cuEventCreate) SUCCEED(cuEventDestroy_v2) SUCCEED(cuMemFreeHost)
int cuDriverGetVersion(int* version) { *version = VERSION; return 0; }
// NVRTC asks for the driver's private functions, and does without them.
int cuGetExportTable(void** table) { *table = NULL; return 801; }
int cuDeviceGetCount(int* count) { *count = 1; return 0; }
int cuDeviceGetName(char* name) { strcpy(name, "Stand-in"); return 0; }
int cuDeviceGetAttribute(int* value, int which) { *value = which == 75 ? MAJOR : 0; return 0; }
int cuDeviceTotalMem_v2(size_t* bytes) { *bytes = 40UL << 30; return 0; }
int cuMemGetInfo_v2(size_t* left, size_t* all) { *left = 100 << 20; *all = 40UL << 30; return 0; }
int cuMemHostAlloc(void** memory, size_t bytes) { *memory = malloc(bytes); return 0; }
"""


def doctor(extra, folder, driver=None, capability=8):
    """The exit status, and each finding. A toolkit of the system's must not be the one found."""
    environment = {"HOME": str(folder), "LD_LIBRARY_PATH": str(folder)}
    if driver:
        flags = [f"-DVERSION={driver}", f"-DMAJOR={capability}", "-o", folder / "libcuda.so.1"]
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-xc", "-", *flags], input=DRIVER.encode(), check=True
        )
    program = [ENVIRONMENTS / extra / "bin/halocline", "doctor", "--json"]
    finished = subprocess.run(program, env=environment, capture_output=True, check=False)
    assert b"a bug in Halocline" not in finished.stderr
    return finished.returncode, {row["item"]: row for row in json.loads(finished.stdout)}


without_a_toolkit = pytest.mark.skipif(
    Path("/usr/local/cuda").exists(), reason="the system's toolkit would be found"
)


@pytest.mark.parametrize("cuda", [12, 13])
def test_each_extra_alone_compiles_a_kernel(cuda, tmp_path):
    # An old toolkit's library, as a cluster's module would put it on the path.
    old = ["cc", "-shared", "-xc", "/dev/null", "-o", tmp_path / "libcufft.so"]
    subprocess.run(old, check=True)
    status, found = doctor(f"cuda{cuda}", tmp_path)
    assert found["NVRTC"]["detail"].startswith(f"{cuda}.")
    assert found["cuFFT"]["detail"].startswith(f"{cuda - 1}.")
    assert (status, found["A kernel"]["ok"]) == (0, True)


@without_a_toolkit
def test_a_missing_library_names_the_extra_for_the_driver(tmp_path):
    _, found = doctor("bare", tmp_path, driver=12040)
    for library in "NVRTC", "cuFFT":
        assert "was not found" in found[library]["detail"]
        assert "[cuda12]" in found[library]["help"]
    assert found["Runs will use"]["detail"].startswith("cpu")


@without_a_toolkit
def test_a_driver_that_is_too_old_is_explained(tmp_path):
    _, found = doctor("cuda13", tmp_path, driver=12040)
    assert "too old for it: it supports CUDA 12.4" in found["NVRTC"]["detail"]
    assert "[cuda12]" in found["NVRTC"]["help"]
    _, found = doctor("cuda12", tmp_path, driver=11080)
    assert "driver 525 or later" in found["Driver"]["help"]


def test_a_gpu_that_is_too_old_for_the_toolkit_is_explained(tmp_path):
    status, found = doctor("cuda13", tmp_path, driver=13000, capability=7)
    assert status == 4 and "[cuda12]" in found["A kernel"]["help"]


def test_too_little_memory_is_explained(tmp_path):
    status, found = doctor("cuda12", tmp_path, driver=12040)
    assert status == 4 and "nvidia-smi" in found["GPU memory"]["help"]
    assert (
        "100.00 MiB of 40.00 GiB is free: room for about 0.9 million"
        in found["GPU memory"]["detail"]
    )


def test_a_toolkits_stub_does_not_hide_the_driver(tmp_path):
    # As NVIDIA's does, it has the driver's name inside, and answers CUDA_ERROR_STUB_LIBRARY.
    flags = ["-Wl,-soname,libcuda.so.1", "-o", tmp_path / "libcuda.so"]
    stub = b"int cuInit() { return 34; }"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", *flags], input=stub, check=True)
    _, found = doctor("cuda12", tmp_path, driver=12040)
    assert found["Driver"]["detail"] == "supports CUDA 12.4"
    assert found["Runs will use"]["detail"] == "gpu 0, Stand-in"
