"""The README and docs/: every fenced block is run or checked, and every link resolves.

A page's blocks are taken in order, in one temporary folder. A block that begins with a comment such
as `# front.toml` is saved under that name. The shell sees only the programs of stand_ins.py and
TOOLS, so a block that needs any other fails.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from collections import Counter, namedtuple
from functools import cache
from pathlib import Path

import matplotlib
import pytest
import xarray as xr
from jsonschema import Draft7Validator
from ocean_data import write_ocean_data
from stand_ins import PROGRAMS

import halocline

matplotlib.use("agg")

ROOT = Path(__file__).parents[1]
COMMAND = str(Path(os.environ.get("HALOCLINE", ROOT / "target/release/halocline")).absolute())
SCHEMA = Draft7Validator(json.loads((ROOT / "schema/case.schema.json").read_text("utf-8")))
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
TOOLS = ["bash", "mkdir"]
FENCE = re.compile(r"^ *(```+|~~~+)(.*)\n((?:.*\n)*?) *\1 *$", re.MULTILINE)

SMALL = {"grid.size": [8, 8, 4]}
# The tutorial promises seconds, so it runs as printed. Slurm's runs take three jobs of one step.
SETTINGS = {
    "docs/tutorial.md": {},
    "docs/slurm.md": SMALL | {"time.steps": 3},
    "docs/mpi.md": {"grid.size": [8, 8, 16], "time.steps": 3},
}
# What a part of a case is laid over. It has the size of the runs that blocks start from.
BASE = f"include = ['eady']\ngrid.size = {SMALL['grid.size']}\n"
# What pages take for granted.
EARLIER_RUNS = {
    "docs/biology.md": "halocline run eady_lobster --set time.stop=1day",
    "docs/input-files.md": "halocline run eady --output spin_up",
    "docs/output.md": "halocline run eady",
    "docs/plot.md": """
        halocline run eady
        halocline run eady_lobster --set time.stop=5days --set particles.kelp.every=1day""",
}

Block = namedtuple("Block", "place language text")


def read(page):
    return (ROOT / page).read_text("utf-8")


def prose(page):
    return FENCE.sub("", read(page))


def blocks(page):
    text = read(page)
    for fence in FENCE.finditer(text):
        line = text.count("\n", 0, fence.start()) + 1
        yield Block(f"{page}:{line}", fence[2].strip(), fence[3])


class Reader:
    """Someone who follows one page, in a folder of their own."""

    def __init__(self, home, settings):
        self.folder, programs = home / "work", home / "bin"
        self.names = {}
        shutil.copytree(ROOT / "examples", self.folder / "examples")
        for name in PROGRAMS:
            path = (self.folder if "/" in name else programs) / name
            path.parent.mkdir(exist_ok=True)
            words = shlex.join([sys.executable, str(ROOT / "tests/stand_ins.py"), name])
            path.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
            path.chmod(0o755)
        for name in TOOLS:
            (programs / name).symlink_to(shutil.which(name))
        self.environment = os.environ | {
            "PATH": str(programs),
            "HOME": str(home),
            "HALOCLINE": COMMAND,
            "CUDA_VISIBLE_DEVICES": "",
            "LC_ALL": "C",
            "DOCS_SETTINGS": json.dumps([f"{key}={value}" for key, value in settings.items()]),
        }
        (self.folder / "base.toml").write_text(BASE)
        (self.folder / "ctd.csv").write_text("depth (m),temperature\n0,15\n200,10\n")
        (self.folder / "release.csv").write_text("x,y,z\n500,500,-10\n")
        buoy = xr.Dataset({"heat": ("time", [50.0, 80.0])}, {"time": [0.0, 1e6]})
        buoy.to_netcdf(self.folder / "buoy.nc")

    def shell(self, text, place, flags="-euo pipefail"):
        result = subprocess.run(
            ["bash", *flags.split(), "-c", text],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        # -e passes over a failure within `&&` or `$(...)`.
        failed = result.returncode or re.search(
            "not found$|^error|^Traceback", result.stderr, re.MULTILINE
        )
        assert not failed, f"{place}\n{text}\n{result.stderr}"

    def check(self, text, place, over=()):
        case = json.loads(json.dumps(tomllib.loads(text), default=str))
        assert [error.message for error in SCHEMA.iter_errors(case)] == [], place
        (self.folder / "part.toml").write_text(text)
        (self.folder / "whole.toml").write_text(f"include = {[*over, 'part.toml']}")
        self.shell("halocline check whole.toml", f"{place}\n{text}")

    def follow(self, block):
        place, language, text = block
        name = re.match(r"(?:#!.*\n)?# (\w+\.\w+)\n", text)
        if name:
            (self.folder / name[1]).write_text(text)
        if language == "sh" and name:
            self.shell(text, place, flags="-n")
        elif language == "sh":
            self.shell(text, place)
        elif language == "python":
            exec(compile(text, place, "exec"), self.names)  # noqa: S102
        elif language == "toml":
            is_whole = name or {"grid", "time"} <= tomllib.loads(text).keys()
            self.check(text, place, over=[] if is_whole else ["base.toml"])
        else:
            assert language in ("", "text"), f"{place}: no rule covers a `{language}` block"
            code = rf"^ *(\$|import|{'|'.join(PROGRAMS)})\s|^\[.*\]$|^[\w.]+ = "
            assert not re.search(code, text, re.MULTILINE), (
                f"{place}: mark it as sh, toml or python"
            )


@pytest.fixture
def start(tmp_path, monkeypatch):
    def reader(settings):
        class Simulation(halocline.Simulation):
            def __init__(self, case, **options):
                case = case if isinstance(case, halocline.Case) else halocline.Case(case)
                for key, value in settings.items():
                    case = case.set(key, value)
                super().__init__(case, **options | {"backend": "cpu"})

        made = Reader(tmp_path, settings)
        monkeypatch.setattr(halocline, "Simulation", Simulation)
        monkeypatch.chdir(made.folder)
        return made

    return reader


def tutorial_made_its_pictures(reader):
    pictures = ["front/surface_vorticity_z.png", "front/surface_vorticity_z.gif", "growth.png"]
    pictures.append("storm/budgets_tke_budget.png")
    assert [name for name in pictures if not (reader.folder / name).exists()] == []
    assert reader.names["energy"][-1] > 1000 * reader.names["energy"][1]


def each_run_took_three_jobs(reader):
    jobs = Counter((reader.folder / "jobs.log").read_text().splitlines())
    tasks = ["front.sbatch[]", *(f"sweep.sbatch[{task}]" for task in range(3))]
    assert jobs == {f"{task}: 0": 3 for task in tasks}
    cases = [xr.load_dataset(path).attrs["case"] for path in reader.folder.glob("sweep/*/*.nc")]
    assert sorted(tomllib.loads(case)["parameters"]["N2"] for case in cases) == [1e-8, 2e-8, 4e-8]

    # A run that fails must not be submitted again.
    (reader.folder / "jobs.log").unlink()
    (reader.folder / "front.toml").write_text("mistake = 1")
    reader.shell("sbatch front.sbatch 2>&1; sbatch sweep.sbatch 2>&1", "a broken case")
    assert (reader.folder / "jobs.log").read_text().splitlines() == [f"{task}: 2" for task in tasks]


OUTCOMES = {
    "docs/tutorial.md": tutorial_made_its_pictures,
    "docs/slurm.md": each_run_took_three_jobs,
}


@pytest.mark.parametrize("page", [page for page in PAGES if re.search("```|~~~", read(page))])
def test_a_page_s_blocks_work_in_order(page, start):
    assert not re.search("```|~~~", prose(page)), "a fence is not closed, or not understood"
    reader = start(SETTINGS.get(page, SMALL))
    if page == "docs/input-files.md":
        write_ocean_data(reader.folder)
    if page in EARLIER_RUNS:
        reader.shell(EARLIER_RUNS[page], "before the page")
    for block in blocks(page):
        reader.follow(block)
    if page in OUTCOMES:
        OUTCOMES[page](reader)


@pytest.mark.parametrize("signalled", ["script", "children"])
@pytest.mark.parametrize("job", ["front.sbatch", "--array=0 sweep.sbatch"])
def test_a_cancelled_job_keeps_a_checkpoint_and_is_not_resubmitted(job, signalled, start):
    reader = start(SMALL | {"time.stop": 1e12})
    for block in blocks("docs/slurm.md"):
        if not block.text.startswith("sbatch"):
            reader.follow(block)
    reader.shell(f"DOCS_CANCEL={signalled} sbatch {job}", "a cancelled job")
    assert re.fullmatch(r"\S+: 75\n", (reader.folder / "jobs.log").read_text())
    assert len(list(reader.folder.glob("**/checkpoints/step_*.h5"))) == 1


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("julia", "run!(simulation)\n"),
        ("", "halocline run eady\n"),
        ("sh", "make && halocline doctor\n"),
        ("sh", "halocline run eady --overwrit\n"),
        ("sh", "halocline validate edy\n"),
        ("sh", "halocline validate eady --set physics.advection=upwind6\n"),
        ("sh", "halocline run eady --wall-time 30m\n"),
        ("sh", "cargo run --release -- run eady --set grid.sizes=1\n"),
        ("sh", "pip install '.[cuda11]'\n"),
        ("sh", "# job.sbatch\nif true; then\n"),
        ("toml", "fields.b.initial = 'depth'\n"),
    ],
)
def test_a_wrong_block_fails(language, text, start):
    reader = start(SMALL)
    with pytest.raises(AssertionError, match="the block"):
        reader.follow(Block("the block", language, text))


def test_the_translations_from_oceananigans_are_cases(start):
    def rows(section):
        table = prose("docs/oceananigans.md").split(f"## {section}")[1].split("\n## ")[0]
        cells = [line.split(" | ")[1] for line in re.findall(r"^\| .*", table, re.MULTILINE)[1:]]
        return ["\n".join(re.findall(r"`([\w.]+ = .*?)`", cell)) for cell in cells]

    reader, script = start(SMALL), "\n".join(rows("A script"))
    reader.check(script, "the script")
    (reader.folder / "script.toml").write_text(script)
    (reader.folder / "floats.toml").write_text("particles.floats = { x = 1, y = 1, z = -1 }")
    for section, more in ("Other pieces", []), ("OceanBioME", ["lobster", "floats.toml"]):
        assert rows(section)
        for row in rows(section):
            assert row, f"a row under {section} has no keys"
            reader.check(row, section, over=["script.toml", *more])


@cache
def flags_of(command):
    usage = subprocess.run(
        [COMMAND, command, "--help"], capture_output=True, text=True, check=False
    )
    assert usage.returncode == 0, usage.stderr
    return set(re.findall(r"--[a-z-]+", usage.stdout))


def test_commands_within_sentences_have_those_flags():
    text = "".join(map(prose, PAGES))
    mentions = re.findall(r"`halocline\s+([a-z]+)([^`]*)`", text)
    assert mentions
    for command, rest in mentions:
        assert set(re.findall(r"--[a-z-]+", rest)) <= flags_of(command), (command, rest)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_resolve_and_reach_every_page():
    broken, reached = [], set()
    for page in [*PAGES, "validation/README.md"]:
        text = re.sub(r"`[^`]*`", "", prose(page))
        for link in re.findall(r'(?:\]\(|(?:src|href)=")(?!https?:)([^)"]+)', text):
            name, _, anchor = link.partition("#")
            target = (ROOT / page).parent / name if name else ROOT / page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page}: {link}")
            if page == "README.md":
                reached.add(name)
    assert broken == []
    assert set(PAGES[1:]) - reached == set(), "the README does not list these"
