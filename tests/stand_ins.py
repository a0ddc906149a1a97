"""What test_docs.py puts on the PATH: `stand_ins.py PROGRAM ARGUMENTS...`.

Each function is named for a program that the docs use, and says why that cannot run as it is.
"""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def halocline(*arguments):
    """Tests have no GPU, and no time for full-size runs."""
    command, arguments = os.environ["HALOCLINE"], list(arguments)
    for index, flag in enumerate(arguments[:-1]):
        if flag == "--backend" and arguments[index + 1] == "gpu":
            arguments[index + 1] = "cpu"
        if flag == "--wall-time":
            # Only the parser sees the page's own limit. Each job then takes one step.
            subprocess.run([command, *arguments, "--help"], stdout=subprocess.DEVNULL, check=True)
            arguments[index + 1] = "1e-9"
    if arguments[0] == "run":
        arguments += [f"--set={setting}" for setting in json.loads(os.environ["DOCS_SETTINGS"])]
    # These need a GPU, or minutes. The parser refuses a wrong flag before it reaches --help.
    if arguments[0] in ("compare", "bench", "validate"):
        arguments.append("--help")
    os.execv(command, [command, *arguments])


def cargo(*arguments):
    """A build takes minutes. scripts/test and scripts/test-installs make the real ones."""
    if arguments[:3] == ("run", "--release", "--"):
        halocline(*arguments[3:])
    assert arguments[0] in ("install", "build", "test"), arguments


def pip(*arguments):
    """The same, and it needs a network. The extras that it names must exist."""
    assert arguments[0] in ("install", "wheel"), arguments
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for extras in re.findall(r"\[(.*?)\]", " ".join(arguments)):
        assert set(extras.split(",")) <= set(project["optional-dependencies"]), extras


def python3(*arguments):
    """The tests' own environment, which holds the wheel, serves for a new one."""
    module, name, folder = arguments
    assert (module, name) == ("-m", "venv"), arguments
    Path(folder, "bin").mkdir(parents=True)
    Path(folder, "bin/activate").touch()


def scripts_test():
    """It is what runs these tests."""
    assert os.access(ROOT / "scripts/test", os.X_OK)


def compute_sanitizer(flag, tool, program, *arguments):
    """It needs a GPU, so the command that it would watch runs alone."""
    assert (flag, program) == ("--tool", "halocline")
    assert tool in ("memcheck", "racecheck", "initcheck")
    halocline(*arguments)


def mpirun(flag, count, program, *arguments):
    """The wheel has no MPI, so the command runs alone. tests/halocline/ranks uses the real one."""
    assert (flag, program) == ("-n", "halocline") and int(count) > 1
    halocline(*arguments)


def sbatch(*arguments):
    """There is no Slurm. This runs each job at once, and notes its status in jobs.log."""
    *flags, script = arguments
    text = Path(script).read_text()
    assert text.startswith("#!")
    # Slurm reads no directive below the first command, and its own flags win over them.
    header = re.match(r"(?:(?:#.*)?\n)*", text)[0]
    assert header.count("#SBATCH") == text.count("#SBATCH")
    options = dict(flag.split("=", 1) for flag in re.findall(r"#SBATCH (.*)", header) + flags)
    tasks = [""]
    if "--array" in options:
        first, _, last = options["--array"].partition("-")
        tasks = map(str, range(int(first), int(last or first) + 1))
    for task in tasks:
        depth = int(os.environ.get("DOCS_DEPTH", "0")) + 1
        assert depth < 10, "the job resubmits itself without end"
        environment = os.environ | {"SLURM_ARRAY_TASK_ID": task, "DOCS_DEPTH": str(depth)}
        job = subprocess.run(["bash", script], env=environment, check=False)
        with open("jobs.log", "a") as log:
            print(f"{script}[{task}]: {job.returncode}", file=log)


PROGRAMS = {
    "halocline": halocline,
    "cargo": cargo,
    "pip": pip,
    "python3": python3,
    "scripts/test": scripts_test,
    "compute-sanitizer": compute_sanitizer,
    "mpirun": mpirun,
    "sbatch": sbatch,
}

if __name__ == "__main__":
    PROGRAMS[sys.argv[1]](*sys.argv[2:])
