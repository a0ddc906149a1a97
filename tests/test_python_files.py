"""Halocline's files against the tools that users read and write them with."""

import json
import os
import subprocess
import tomllib
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr

COMMAND = os.environ.get("HALOCLINE", Path(__file__).parents[1] / "target/release/halocline")
CASE = """
grid = { size = [4, 3, 2], x = [0, 4], y = [0, 3], z = [-2, 0] }
time.steps = 0
output.state = { every_steps = 1, precision = "f64" }
"""
VALUES = np.arange(24.0).reshape(2, 3, 4)
SPACE = ("z", "y", "x")
COORDINATES = {"z": [-1.5, -0.5], "y": [0.5, 1.5, 2.5], "x": [0.5, 1.5, 2.5, 3.5]}


def halocline(folder, *arguments):
    return subprocess.run(
        [COMMAND, *arguments, "--backend=cpu"],
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
    )


def load(path, variable="c", more=""):
    """Runs a case that starts from the file. Gives its tracer, or None, and its messages."""
    folder = path.parent
    source = f"fields.c.initial = {{ file = '{path.name}', variable = '{variable}' {more} }}"
    (folder / "case.toml").write_text(CASE + source)
    finished = halocline(folder, "run", "case.toml", "--overwrite")
    if finished.returncode != 0:
        assert finished.returncode == 2, finished.stderr
        return None, finished.stderr
    return xr.load_dataset(folder / "case/state.nc").c.values[0], finished.stderr


def assert_loads(path, expected, **source):
    values, messages = load(path, **source)
    assert messages == ""
    np.testing.assert_array_equal(values, expected)


def assert_refused(path, reason, **source):
    values, messages = load(path, **source)
    assert values is None
    assert reason in messages


def test_output_opens_in_xarray(tmp_path):
    settings = ["grid.size=[8,6,4]", "time.stop=2 days", "fields.c.initial=x + 10*y + 100*z"]
    assert (
        halocline(
            tmp_path,
            "run",
            "eady",
            "--set=output.snapshots={every='1 day'}",
            *(f"--set={s}" for s in settings),
        ).returncode
        == 0
    )
    data = xr.load_dataset(tmp_path / "eady/snapshots.nc")

    assert data.u.dims == ("time", "z", "y", "x_face")
    assert data.v.dims == ("time", "z", "y_face", "x")
    assert data.w.dims == ("time", "z_face", "y", "x")
    assert data.b.dims == ("time", *SPACE)
    assert (data.b.dtype, data.time.dtype) == (np.float32, np.float64)
    assert list(data.time.values) == [0, 86400, 172800]
    assert list(data.x_face.values) == list(range(0, 1000, 125))
    np.testing.assert_allclose(data.z_face, [-100, -69.375, -42.5, -19.375, 0])
    assert [data[name].units for name in ("u", "b", "z", "time")] == ["m s-1", "m s-2", "m", "s"]
    assert data.b.background == "-f * shear * y + N2 * z"
    expected = (data.x + 10 * data.y + 100 * data.z).transpose(*SPACE)
    np.testing.assert_allclose(data.c[0], expected, rtol=1e-6)
    assert not data.w.sel(z_face=[-100, 0]).any()
    assert (data.attrs["backend"], data.attrs["precision"]) == ("cpu", "f64")


def test_the_recorded_case_repeats_the_run(tmp_path):
    halocline(
        tmp_path, "run", "benchmark", "--set=grid.size=[8,6,4]", "--set=output.state.every=50"
    )
    first = xr.load_dataset(tmp_path / "benchmark/state.nc")
    assert tomllib.loads(first.attrs["case"])["output"]["state"]["fields"] == ["u", "v", "w", "b"]
    (tmp_path / "again.toml").write_text(first.attrs["case"])
    halocline(tmp_path, "run", "again.toml")
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "again/state.nc"), first)


@pytest.mark.parametrize("file_format", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_a_record_is_chosen_in_the_units_of_its_axis(tmp_path, file_format):
    path = tmp_path / "series.nc"
    time = ("time", [0.0, 2.0, 120.0], {"units": "minutes since 2020-01-01"})
    records = (("time", *SPACE), [VALUES, VALUES + 1, VALUES + 2])
    xr.Dataset({"c": records}, {"time": time, **COORDINATES}).to_netcdf(path, format=file_format)
    assert_loads(path, VALUES + 1, more=", time = '2 min'")
    assert_loads(path, VALUES + 2)
    assert_refused(path, "run from 0 to 7200 s", more=", time = 2")


def test_a_field_is_reordered(tmp_path):
    path = tmp_path / "ocean.nc"
    records = (("time", *SPACE), [VALUES + 1, VALUES])
    field = xr.Dataset({"c": records}, {"time": [0.0, 60.0], **COORDINATES})
    field = field.assign_coords(z=-field.z).rename(z="depth").sortby("depth")
    field.sortby("y", ascending=False).transpose("x", "time", "depth", "y").to_netcdf(path)
    assert_loads(path, VALUES)
    assert_loads(path, VALUES + 1, more=", time = 0")


def test_axes_are_checked_in_groups_too(tmp_path):
    path = tmp_path / "groups.nc"
    field = xr.Dataset({"c": (SPACE, VALUES)}, COORDINATES)
    field.to_netcdf(path, group="up")
    field.sortby("z", ascending=False).to_netcdf(path, group="down", mode="a")
    field.rename(z="time").to_netcdf(path, group="series", mode="a")
    field.assign_coords(x=field.x * 2).to_netcdf(path, group="wider", mode="a")
    assert_loads(path, VALUES, variable="up/c")
    assert_loads(path, VALUES, variable="down/c")
    assert_refused(path, "has no dimension for z", variable="series/c")
    assert "warning: `wider/c` in groups.nc has another `x`" in load(path, variable="wider/c")[1]
    report = json.loads(halocline(tmp_path, "check", "case.toml", "--json").stdout)
    assert "has another `x`" in report["warnings"][0]


@pytest.mark.parametrize(
    ("kind", "marker", "attributes"),
    [("i2", -32767, {}), ("f4", 1e20, {"missing_value": np.float32([-999, 1e20])})],
)
def test_a_missing_value_is_refused(tmp_path, kind, marker, attributes):
    path = tmp_path / "gap.nc"
    with netCDF4.Dataset(path, "w") as file:
        for name, length in zip(SPACE, VALUES.shape, strict=True):
            file.createDimension(name, length)
        variable = file.createVariable("c", kind, SPACE)
        variable[:] = np.where(VALUES == 5, marker, VALUES)
        variable.setncatts(attributes)
    assert_refused(path, "missing or NaN at x = 1.5, y = 1.5, z = -1.5")


def test_a_classic_file_that_was_cut_short_is_refused(tmp_path):
    path = tmp_path / "short.nc"
    variables = {name: (SPACE, VALUES) for name in "abdec"}
    xr.Dataset(variables).to_netcdf(path, format="NETCDF3_CLASSIC")
    path.write_bytes(path.read_bytes()[:-500])
    assert_refused(path, "cut short")


def test_h5py_datasets(tmp_path):
    path = tmp_path / "plain.h5"
    with h5py.File(path, "w") as file:
        file["z"] = COORDINATES["z"]
        file["z"].make_scale("z")
        file.create_dataset("scaled", data=VALUES.astype(">i2"), compression="gzip")
        file["scaled"].attrs["scale_factor"] = 0.5
        file["scaled"].dims[0].attach_scale(file["z"])
        file["filled"] = VALUES
        file["filled"].attrs["_FillValue"] = 3.0
        file.create_dataset("lzf", data=np.zeros_like(VALUES), compression="lzf")
    assert_loads(path, VALUES / 2, variable="scaled")
    assert_refused(path, "missing or NaN", variable="filled")
    assert_refused(path, "compressed in an unsupported way", variable="lzf")
