"""The Python package, as the wheel installs it."""

import datetime
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import halocline

EXAMPLES = Path(__file__).parents[1] / "examples"
CLOCKWORK = {
    "grid": {"size": [2, 3, 4], "x": [0, 2], "y": [0, 3], "z": [-4, 0]},
    "fields": {"c": {"forcing": 1, "units": "mmol m-3"}},
    "time": {"dt": 0.4, "stop": 3},
    "output": {"all": {"every": 1, "fields": ["c"], "mean": ["x", "y", "z"]}},
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def small_eady():
    return halocline.Case("eady").set("grid.size", [12, 10, 6]).set("time.stop", "1 day")


def command(*arguments):
    program = Path(sys.executable).with_name("halocline")
    return subprocess.run([program, *arguments], capture_output=True, text=True, check=False)


def test_the_package_is_the_installed_one():
    assert Path(halocline.__file__).is_relative_to(sys.prefix)
    assert command("--version").stdout == f"halocline {halocline.__version__}\n"


def test_a_script_writes_what_the_command_does():
    simulation = halocline.Simulation(small_eady(), output="scripted")
    simulation.run()
    settings = ["--set=grid.size=[12,10,6]", "--set=time.stop=1 day"]
    assert command("run", "eady", *settings).returncode == 0
    written = xr.load_dataset("eady/snapshots.nc")
    xr.testing.assert_equal(xr.load_dataset("scripted/snapshots.nc"), written)
    held = simulation.dataset("u", "w", "b", "vorticity_z")
    for name, field in held.data_vars.items():
        expected = written[name].isel(time=-1)
        xr.testing.assert_equal(field.astype("f4"), expected)
        assert (field.units, field.long_name) == (expected.units, expected.long_name)
    assert list(simulation.dataset()) == ["u", "v", "w", "b"]
    assert (simulation.finished, simulation.time) == (True, 86400)


def test_a_case_comes_from_a_file_a_name_or_a_dict():
    Path("mine.toml").write_text(command("example", "eady").stdout)
    fields = []
    for source in ["eady", "mine.toml", Path("mine.toml"), {"include": ["eady"]}]:
        case = halocline.Case(source).set("grid.size", np.array([6, 5, 4]))
        case = case.set("parameters.noise", np.float32(0.5)).set("title", "2020")
        case = case.set("time", {"steps": np.int64(3), "epoch": datetime.date(2020, 6, 21)})
        simulation = halocline.Simulation(case, backend="cpu", threads=1)
        simulation.step(5)
        assert (simulation.steps, simulation.backend) == (3, "cpu")
        fields.append(simulation.field("w"))
    assert fields[0].shape == (5, 5, 6) and abs(fields[0]).max() > 1e-3
    assert all(np.array_equal(field, fields[0]) for field in fields)


def test_callbacks_read_and_set_fields_before_the_records():
    simulation, times, steps = halocline.Simulation(CLOCKWORK, output="out"), [], []

    def add_ten(now):
        times.append(now.time)
        now.set_field("c", now.field("c") + 10)

    simulation.add_callback(add_ten, every="0.025 min")
    simulation.add_callback(lambda now: steps.append(now.steps), every_steps=4)
    simulation.run()
    assert (times, steps) == ([0, 1.5, 3], [0, 4, 8])
    assert list(xr.load_dataset("out/all.nc").c) == [10, 11, 22, 33]


def test_fields_are_set_from_anything_that_broadcasts():
    simulation = halocline.Simulation(CLOCKWORK)
    noise = np.random.default_rng(0).normal(size=(2, 3, 4)).T
    for values in [7, [[[1]], [[2]], [[3]], [[4]]], noise, xr.DataArray(noise)]:
        simulation.set_field("c", values)
        assert np.array_equal(simulation.field("c"), np.broadcast_to(values, (4, 3, 2)))


def test_particles_are_arrays():
    floats = {"x": np.array([0.5, 1.5]), "y": 1, "z": 0, "state": {"age": {"rate": 1}}}
    case = halocline.Case(CLOCKWORK).set("particles.floats", floats).set("fields.u.initial", 0.25)
    simulation = halocline.Simulation(case)
    simulation.run()
    found = [simulation.particles("floats", name) for name in ("x", "age")]
    np.testing.assert_allclose(found, [[1.25, 0.25], [3, 3]])


def test_errors_have_the_commands_messages():
    Path("wrong.toml").write_text("include = ['eady']\n[time]\nstopp = 1\n")
    with pytest.raises(halocline.InputError, match="did you mean `stop`") as caught:
        halocline.Simulation("wrong.toml")
    assert command("run", "wrong.toml").stderr == f"error: {caught.value}\n"
    growing = halocline.Case(CLOCKWORK).set("fields.c", {"initial": 9, "forcing": "c^3"})
    with pytest.warns(halocline.RunWarning, match="time.dt may be unstable") as warned:
        simulation = halocline.Simulation(growing)
    assert warned[0].filename == __file__
    with pytest.raises(halocline.BlowUpError, match="`c` is not finite"):
        simulation.run()
    with pytest.raises(halocline.GpuError):
        halocline.Simulation(CLOCKWORK, backend="gpu", device=99)


def test_misuse_is_an_exception():
    simulation, endless = halocline.Simulation(CLOCKWORK), []
    endless.append(endless)
    for misuse, message in [
        (lambda: halocline.Case("edy"), "did you mean `eady`"),
        (lambda: halocline.Case("absent.toml"), "cannot read absent.toml"),
        (lambda: halocline.Case({"time": {"stop": None}}), "time.stop` cannot be a NoneType"),
        (lambda: small_eady().set("grid.size", endless), "nested too deeply"),
        (lambda: halocline.Simulation(CLOCKWORK, precision="f16"), "f64, f32"),
        (lambda: halocline.Simulation(CLOCKWORK, threads=-1), "`threads` from 1"),
        (lambda: halocline.Simulation(CLOCKWORK, overwrite=True, resume=True), "not both"),
        (lambda: simulation.field("pressure"), "must be listed by an output"),
        (lambda: simulation.set_field("c", np.zeros((2, 3, 4))), r"shape \(4, 3, 2\)"),
        (lambda: simulation.set_field("c", np.nan), "cannot be set to NaN"),
        (lambda: simulation.add_callback(print), "one of `every` and `every_steps`"),
        (lambda: simulation.add_callback(print, every="1 dya"), "dya"),
        (lambda: simulation.add_callback(print, every_steps=-2), "cannot be -2"),
        (simulation.checkpoint, "needs an output folder"),
        (lambda: (simulation.close(), simulation.step()), "is closed"),
    ]:
        with pytest.raises(halocline.InputError, match=message):
            misuse()


@pytest.mark.parametrize("action", [lambda now: 1 / 0, halocline.Simulation.run, "close"])
def test_an_exception_in_a_callback_comes_out_and_the_records_stay(action):
    simulation = halocline.Simulation(CLOCKWORK, output="out")
    action = halocline.Simulation.close if action == "close" else action
    simulation.add_callback(lambda now: now.time > 2 and action(now), every=2.5)
    with pytest.raises((ZeroDivisionError, halocline.InputError)):
        simulation.run()
    assert list(xr.load_dataset("out/all.nc").time) == [0, 1, 2]


def test_other_threads_run_meanwhile_and_ctrl_c_leaves_a_run_that_goes_on():
    case = small_eady().set("time", {"dt": 10, "steps": 10**9}).set("output.snapshots.every", 50)
    simulation = halocline.Simulation(case, output="out")

    # This can only see the file grow if run() has let go of the GIL.
    def press_ctrl_c_once_it_runs():
        size = Path("out/snapshots.nc").stat().st_size
        while Path("out/snapshots.nc").stat().st_size < size + 200_000:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    for _ in range(2):
        threading.Thread(target=press_ctrl_c_once_it_runs, daemon=True).start()
        with pytest.raises(KeyboardInterrupt):
            simulation.run()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    stopped_at, state = simulation.steps, simulation.field("b")
    simulation.close()
    with halocline.Simulation(case, output="out", resume=True) as resumed:
        assert resumed.steps == stopped_at > 0 and np.array_equal(resumed.field("b"), state)


def test_ctrl_c_lets_a_callback_finish():
    simulation, finished = halocline.Simulation(CLOCKWORK), []

    def interrupted(now):
        if now.steps == 2:
            signal.raise_signal(signal.SIGINT)
        finished.append(now.steps)

    simulation.add_callback(interrupted, every_steps=2)
    with pytest.raises(KeyboardInterrupt):
        simulation.run()
    assert (finished, simulation.steps) == ([0, 2], 2)
    simulation.run()
    assert simulation.finished


def test_files_are_whole_when_a_script_ends_midway():
    script = f"import halocline; s = halocline.Simulation({CLOCKWORK}, output='out'); s.me = s; s.step(5)"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert list(xr.load_dataset("out/all.nc").time) == [0, 1]
    assert not list(Path("out/.halocline").glob("all*"))


def test_the_sweep_follows_stone():
    run = [sys.executable, EXAMPLES / "eady_sweep.py"]
    lines = subprocess.run(run, capture_output=True, text=True, check=True).stdout.splitlines()
    measured, stone = np.array([[float(line.split()[n]) for n in (3, -2)] for line in lines]).T
    # His estimate is itself a few per cent low.
    np.testing.assert_allclose(measured, stone, rtol=0.05)
    assert len(lines) == 7 and Path("eady_sweep.png").stat().st_size > 10_000


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completions_name_the_commands_and_flags(shell):
    script = command("completions", shell).stdout
    assert all(word in script for word in ("doctor", "wall-time", "debug-gpu"))
    if shell == "bash":
        ask = "COMP_WORDS=(halocline run --res); COMP_CWORD=2; _halocline halocline --res run; echo $COMPREPLY"
        answer = subprocess.run(["bash", "-c", f"{script}\n{ask}"], capture_output=True, check=True)
        assert answer.stdout == b"--resume\n"


def test_particles_either_fit_a_limit_on_memory_or_are_refused():
    state = ", ".join(f"s{number} = {{}}" for number in range(8))
    particles = f"--set=particles.p={{ count = 2e6, x = 0, y = 0, z = 0, state = {{ {state} }} }}"
    run = ["run", "benchmark", "--set=grid.size=[4,4,4]", "--set=time.steps=1", particles]
    program = [Path(sys.executable).with_name("halocline"), *run, "--backend=cpu", "--threads=1"]
    # The limit rises in small steps, up to the first that the run is let through.
    for megabytes in range(500, 3000, 25):
        limited = ["bash", "-c", f'ulimit -v {1024 * megabytes}; exec "$@"', "limited", *program]
        finished = subprocess.run(limited, capture_output=True, text=True, check=False)
        if finished.returncode != 2:
            break
        assert "with 2,000,000 particles" in finished.stderr and "ulimit -v" in finished.stderr
    assert finished.returncode == 0 and megabytes > 500, finished.stderr


def test_several_devices_give_the_fields_of_one():
    def stirred(**options):
        case = small_eady().set("grid.size", [12, 10, 12])
        with halocline.Simulation(case, backend="cpu", **options) as simulation:
            simulation.set_field("u", 1e-3 * np.random.default_rng(1).normal(size=(12, 10, 12)))
            simulation.step(3)
            return simulation.hardware, simulation.field("w")

    (_, whole), (hardware, split) = stirred(devices="all"), stirred(devices=np.zeros(3, int))
    assert hardware.startswith("3 ranks")
    np.testing.assert_allclose(split, whole, rtol=0, atol=1e-12 * abs(whole).max())


@pytest.mark.parametrize("devices", [2, "0,1", [], [0, -1], [0.5]])
def test_a_bad_list_of_devices_is_refused(devices):
    with pytest.raises(halocline.InputError, match="devices"):
        halocline.Simulation(small_eady(), devices=devices)
