"""Output in the tools that analyse it: xarray, h5py, xgcm and a CF checker."""

import os
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
import xgcm

import halocline

COMMAND = os.environ.get("HALOCLINE", Path(__file__).parents[1] / "target/release/halocline")
CASE = """
include = ["baroclinic_adjustment"]
grid.size = [8, 6, 4]
time = { stop = "2 hours", epoch = 2020-02-29T06:00:00 }
checkpoint = {}
particles.floats = { x = [1, 2], y = 0, z = 0, sample = ["b"], every = "1 hour" }
[output]
snapshots = { every = "1 hour", fields = ["u", "v", "w", "b", "vorticity_z"], precision = "f64" }
surface = { every = "1 hour", slice = { z = 0 }, fields = ["u", "w", "pressure"], compress = true }
profile = { every = "1 hour", mean = ["x", "y"], time_mean = true, fields = ["v", "dissipation"] }
"""


def command(*arguments):
    return [COMMAND, "run", "case.toml", "--backend=cpu", "--quiet", *arguments]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A run that was resumed with a change, so that its attributes have been rewritten."""
    folder = tmp_path_factory.mktemp("run")
    (folder / "case.toml").write_text(CASE)
    subprocess.run(command("--set=time.stop=90 min"), cwd=folder, check=True)
    subprocess.run(command("--resume"), cwd=folder, check=True)
    return folder / "case"


def test_xarray_decodes_times_slices_and_means(folder):
    surface, profile = (xr.load_dataset(folder / f"{name}.nc") for name in ("surface", "profile"))
    hours = np.datetime64("2020-02-29T06") + np.arange(3) * np.timedelta64(1, "h")
    np.testing.assert_array_equal(surface.time, hours)
    assert surface.u.dims == ("time", "y", "x_face")
    assert (surface.u.z.item(), surface.w.z_face.item()) == (-125, 0)
    assert (profile.v.dims, profile.v.cell_methods) == (("time", "z"), "x: y: mean time: mean")
    np.testing.assert_array_equal(profile.time_bounds, [hours[:2], hours[1:]])
    assert 'time.stop changed from "90 min" to "2 hours"' in surface.attrs["history"]


def test_h5py_reads_output_and_checkpoints(folder):
    newest = max((folder / "checkpoints").iterdir())
    with h5py.File(folder / "snapshots.nc") as output, h5py.File(newest) as checkpoint:
        assert (checkpoint.attrs["format_version"], checkpoint.attrs["time"]) == (1, 7200)
        np.testing.assert_array_equal(output["v"][-1], checkpoint["v"])


def test_xgcm_finds_the_staggering(folder):
    data = xr.load_dataset(folder / "snapshots.nc")
    grid = xgcm.Grid(data, padding={"X": "periodic", "Y": "extend", "Z": "extend"})
    vorticity = grid.diff(data.v, "X") / 1e5 - grid.diff(data.u, "Y") / 1e5
    assert abs(data.vorticity_z).max() > 1e-7
    np.testing.assert_allclose(vorticity, data.vorticity_z, atol=1e-18)
    assert grid.diff(data.w, "Z").dims == data.b.dims


@pytest.mark.parametrize("name", ["snapshots", "surface", "profile", "floats"])
def test_files_follow_the_cf_conventions(folder, name):
    checker = Path(sys.executable).with_name("compliance-checker")
    report = subprocess.run(
        [checker, "--test=cf:1.8", "--criteria=normal", folder / f"{name}.nc"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert report.returncode == 0, report.stdout


def test_a_reader_and_a_run_do_not_lock_each_other_out(tmp_path):
    (tmp_path / "case.toml").write_text(CASE)
    path, endless = tmp_path / "case/snapshots.nc", "--set=time.stop=1e9"
    locking = {key: value for key, value in os.environ.items() if key != "HDF5_USE_FILE_LOCKING"}
    subprocess.run(command(), cwd=tmp_path, env=locking, check=True)
    with h5py.File(path, locking=True) as held:
        b = held["b"]
        first = b[0]
        run = subprocess.Popen(command("--resume", endless), cwd=tmp_path, env=locking)
        count = [sys.executable, "-c", f"import h5py; print(len(h5py.File('{path}')['time']))"]
        deadline, records = time.time() + 60, 0
        # An opening that falls within the writing of a record may fail.
        while records <= 3 and time.time() < deadline:
            opened = subprocess.run(count, env=locking, capture_output=True, check=False)
            records = int(opened.stdout or 0)
        run.terminate()
        assert (records > 3, run.wait()) == (True, 75)
        np.testing.assert_array_equal(b[0], first)


def test_xarray_masks_the_solid(tmp_path):
    (tmp_path / "case.toml").write_text(
        'include = ["internal_tide"]\ngrid.size = [64, 1, 8]\ntime.steps = 0\n'
        'output.snapshots.fields = ["b", "fluid"]'
    )
    subprocess.run(command(), cwd=tmp_path, check=True)
    snapshots = xr.load_dataset(tmp_path / "case/snapshots.nc")
    assert snapshots.b.isnull().any()
    np.testing.assert_array_equal(snapshots.b.notnull(), snapshots.fluid)


def test_a_script_evaluates_formulas_and_steers_the_run():
    case = {
        "adjustable": ["rate"],
        "parameters": {"rate": 1},
        "auxiliary": {"mask": 0},
        "grid": {"size": [2, 1, 3], "x": [0, 2], "y": [0, 1], "z": [-3, 0]},
        "fields": {"c": {"forcing": "rate * mask"}},
        "time": {"dt": 1, "steps": 2},
    }
    with halocline.Simulation(case, backend="cpu") as simulation:
        simulation.set_parameter("rate", 3)
        simulation.set_field("mask", [0, 1])
        simulation.step()
        assert simulation.parameter("rate") == 3
        np.testing.assert_allclose(simulation.evaluate("column_integral(c)"), [[[0, 9]]] * 3)
        with pytest.raises(halocline.InputError, match="unknown name `d`"):
            simulation.evaluate("d")
