"""The JSON Schema of case files, against the reader that it describes."""

import copy
import json
import re
import tomllib
from pathlib import Path

import h5py
import numpy as np
import pytest
from jsonschema import Draft7Validator

import halocline

pytestmark = pytest.mark.filterwarnings("ignore::halocline.RunWarning")

ROOT = Path(__file__).parents[1]
SCHEMA = json.loads((ROOT / "schema/case.schema.json").read_text(encoding="utf-8"))
VALIDATOR = Draft7Validator(SCHEMA)
CASE_FILES = [
    str(path.relative_to(ROOT))
    for folder in ("examples", "benches", "validation")
    for path in sorted((ROOT / folder).rglob("*.toml"))
]
# So far from every name that the reader lists them all, and suggests none.
NONSENSE = "qqqqqqqqqqqq"
SAMPLES = [1, 0, -0.5, "1", True, [], ["1"], {"c": 1}]

# Some keys exclude each other, so it takes two cases to use them all.
FIRST = """
title = "Every key"
seed = 1
parameters.depth = 2
adjustable = ["depth"]
auxiliary.mask = "z"
topography = { bottom = -2, solid = "-x - y - z - 0.25" }
pressure = { tolerance = 1e-6, max_iterations = 50 }
tables.cast = { file = "cast.csv", by = "depth", column = "heat", gaps = "refuse" }
tables.heat = { file = "cast.csv", by = ["depth"], select.station = 7 }
closure = [
  { kind = "laplacian", implicit = true, directions = "all", viscosity = 1, diffusivity = { c = 1 } },
  { kind = "biharmonic", acts_on = "total", viscosity = 1, diffusivity = 1 },
  { kind = "smagorinsky", constant = 0.1, stratification = 1, prandtl = { c = 1 } },
  { kind = "amd", constant = 0.1, tracer_constant = { c = 1 } },
  { kind = "k_epsilon", bottom_roughness = 1, top_roughness = 1 },
]
positive = [{ name = "all", tracers = ["c"], weights = [1] }]
time = { start = 0, stop = 2, steps = 2, cfl = 0.5, min_dt = 0.1, max_dt = 1, epoch = 2020-06-21 }
checkpoint = { every = 1, every_steps = 1, every_wall_time = 1, keep = 1 }

[define]
plain = "u"
doubled = { arguments = ["q"], formula = "2 * q" }
full = { formula = "u", units = "1", long_name = "u", at = ["face", "face", "center"] }

[grid]
size = [2, 2, 2]
x = [0, 2]
y = [0, 2]
z = [-2, 0]
topology = ["bounded", "bounded", "bounded"]
origin = { longitude = -145, latitude = 50 }

[physics]
advection = "weno5"
weno_epsilon = 1e-8
weno_precision = "f32"
coriolis = [0, 0, 1]
buoyancy = "b"
gravity_direction = [0, 0, -1]
stokes_drift = { u = "z", v = "z" }

[fields.b]
initial = { file = "start.h5", variable = "b" }
background = "z"
west.flux = 1
east.value = 1
south.gradient = 1
north.flux = 1
bottom.flux = 1
top.flux = 1

[fields.c]
forcing.source = 1
topography.flux = 1
sinking = 1
open_bottom = false
units = "1"
long_name = "c"

[particles.floats]
count = 1
x = [1]
y = [1]
z = [-1]
state.age = { initial = [0], rate = 1, units = "s", long_name = "age" }
define.twice = { formula = "2 * age" }
deposit.c = { formula = 1, optional = false }
weight = 1
advect = true
velocity = { x = 1, y = 1, z = 1 }
sinking = 1
diffusivity = { horizontal = 1, vertical = 1 }
release = [0]
at_bottom = "settle"
sample = ["c"]
every = 1
precision = "f32"
compress = true

[output.point]
fields = ["c"]
every = 1
slice = { x = 1, y = 1, z = -1 }
time_mean = true
window = 1
precision = "f64"
compress = true
"""
SECOND = """
include = [{ fragment = "npzd", rename = { D = "detritus" } }]
grid = { size = [2, 2, 2], x = [0, 2], y = [0, 2], z_faces = [-2, -1, 0] }
time = { steps = 1, dt = 1 }
topography.bottom = { file = "start.h5", variable = "floor", select = {} }
fields.b.initial = { file = "spin_up/state.nc", variable = "b", time = 0, interpolate = true }
fields.c.initial = { file = "spin_up/state.nc", variable = "b", select.time = 0 }
particles.floats = { file = "release.csv", every_steps = 1 }
output.state = { every_steps = 1, mean = ["x"] }
output.section = { every_steps = 1, sum = "y", budget = ["b"], stride = [2, 1, 1] }
output.largest = { every_steps = 1, max = ["x"] }
output.least = { every_steps = 1, min = ["x"] }
output.spectra = { every_steps = 1, spectrum = ["x"] }
"""


def parse(text):
    """As an editor hands a file to a schema, with dates as strings."""
    return json.loads(json.dumps(tomllib.loads(text), default=str))


def inline(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    return json.dumps(value)


def walk(value, path=()):
    yield path, value
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from walk(item, (*path, key))


def changed(case, path, value):
    table = case = copy.deepcopy(case)
    for key in path[:-1]:
        table = table[key]
    table[path[-1]] = value
    return case


def objections(case):
    errors = list(VALIDATOR.iter_errors(case))
    return errors + [cause for error in errors for cause in error.context]


def offered(message):
    return set(re.search(r"expected one of: (.*)", message)[1].split(", "))


PLACES = [(case, *place) for case in map(parse, (FIRST, SECOND)) for place in walk(case)]
CLOSED_TABLES = [
    node
    for _, node in walk(SCHEMA)
    if isinstance(node, dict) and node.get("additionalProperties") is False
]


@pytest.fixture(scope="module")
def refusal(tmp_path_factory):
    """Gives the reader's message for a case, or None if it accepts the case."""
    folder = tmp_path_factory.mktemp("cases")
    (folder / "cast.csv").write_text("station,depth,heat\n7,0,1\n7,2,3\n")
    (folder / "release.csv").write_text("x,y,z\n1,1,-1\n")
    with h5py.File(folder / "start.h5", "w") as file:
        file["b"] = np.zeros((2, 2, 2))
        file["floor"] = np.full((2, 2), -2.0)

    # In this process, since the tests read over a thousand cases.
    def read(case):
        text = "".join(f"{key} = {inline(value)}\n" for key, value in case.items())
        (folder / "case.toml").write_text(text)
        try:
            halocline.Simulation(folder / "case.toml", backend="cpu", threads=1).close()
        except halocline.InputError as error:
            return f"{error}\n"
        return None

    spin_up = {"fields": {"b": {}}, "output": {"state": {"every_steps": 1}}, "time": {"stop": 1}}
    spin_up["grid"] = parse(SECOND)["grid"]
    with halocline.Simulation(spin_up, output=folder / "spin_up", backend="cpu") as simulation:
        simulation.run()
    assert (read(parse(FIRST)), read(parse(SECOND))) == (None, None)
    return read


def test_it_is_a_schema_with_help_for_every_key():
    Draft7Validator.check_schema(SCHEMA)
    keys = [item for table in CLOSED_TABLES for item in table["properties"].items()]
    assert keys
    assert [key for key, node in keys if not node.get("description")] == []


@pytest.mark.parametrize("name", CASE_FILES)
def test_the_project_s_cases_are_valid(name):
    VALIDATOR.validate(parse((ROOT / name).read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "grid.size = [4, 'n', '2 * n']",
        "tables.cast.column = 'salt'",
        "fields.b.initial.time = '1 day'",
        "define.speed.units = 'm s-1'",
        "particles.floats.count = 10",
        "output.surface.compress = true",
        "fields.b.top = {}",
    ],
)
def test_a_fragment_may_hold_half_a_table(text):
    VALIDATOR.validate(parse(text))


@pytest.mark.parametrize(
    "text",
    [
        "[phisics]",
        "[field.b]",
        "grid.size = [64, 64]",
        "grid.size = [64, 0, 64]",
        "grid.topology = ['periodic', 'periodic', 'flat']",
        "grid = { z = [-1, 0], z_faces = 's' }",
        "physics.advection = 'WENO'",
        "closure.kind = 'amd'",
        "closure = [{ viscosity = 1 }]",
        "closure = [{ kind = 'amd', viscosity = 1 }]",
        "closure = [{ kind = 'laplacian', viscosity = -1 }]",
        "fields.b.top = 1e-8",
        "fields.b.top = { flux = 1, value = 1 }",
        "time = { dt = 1, cfl = 0.5 }",
        "output.every = '1 day'",
        "output.surface.mean = 'xy'",
        "output.surface.compress = 'true'",
    ],
)
def test_typical_mistakes_are_invalid(text, refusal):
    assert not VALIDATOR.is_valid(parse(text))
    assert refusal(parse(text) | {"include": ["eady"]})


def test_tables_have_the_reader_s_keys(refusal):
    used = set()
    for case, path, table in PLACES:
        if not isinstance(table, dict):
            continue
        wrong = changed(case, (*path, NONSENSE), 1)
        message = refusal(wrong) or ""
        errors = [error for error in objections(wrong) if tuple(error.absolute_path) == path]
        closed = [error.schema for error in errors if error.validator == "additionalProperties"]
        assert bool(closed) == ("unknown key" in message), path
        for node in closed:
            of_its_kind = [error.validator_value for error in errors if error.validator == "enum"]
            assert set(node["properties"]).intersection(*of_its_kind) == offered(message), path
            used |= {(id(node), key) for key in table}
    unused = [
        key for node in CLOSED_TABLES for key in node["properties"] if (id(node), key) not in used
    ]
    assert unused == [], "add these to FIRST or SECOND"


def test_choices_are_the_reader_s(refusal):
    compared = set()
    for case, path, value in PLACES:
        if not isinstance(value, str):
            continue
        wrong = changed(case, path, NONSENSE)
        message = refusal(wrong) or ""
        enums = [error.validator_value for error in objections(wrong) if error.validator == "enum"]
        # These names depend on the case, so no schema can list them.
        is_choice = re.search(rf"unknown (?!name|field|tracer).* `{NONSENSE}`", message)
        assert bool(enums) == bool(is_choice), (path, message)
        for choices in enums:
            assert set(choices) == offered(message), path
            compared.add(id(choices))
    enums = [(path, node) for path, node in walk(SCHEMA) if path[-1:] == ("enum",)]
    missed = [path for path, node in enums if id(node) not in compared]
    assert [path for path in missed if "propertyNames" not in path] == []


def test_values_have_the_reader_s_types(refusal):
    verdicts = set()
    for case, path, _ in filter(lambda place: place[1], PLACES):
        for sample in SAMPLES:
            other = changed(case, path, sample)
            message, is_valid = refusal(other), VALIDATOR.is_valid({path[0]: other[path[0]]})
            verdicts.add((message is None, is_valid))
            if message is None:
                assert is_valid, (path, sample)
            elif re.search(r"but found (a \w+|true or false)\n", message):
                assert not is_valid, (path, sample, message)
    assert verdicts >= {(True, True), (False, False)}
