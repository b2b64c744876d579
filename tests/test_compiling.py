"""Compiled code can be stepped through, and its cache is never stale."""

import ast
import copy
import os
import pickle
import re
import shutil
import subprocess
import sys
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pytest

from counterfoil import _jit
from counterfoil._jit import public
from counterfoil._jit.sources import sources

EXPLAIN = """
import warnings, numpy as np, pandas as pd, counterfoil as cf
warnings.simplefilter("error")
rng = np.random.default_rng(0)
rows = pd.DataFrame({"a": rng.normal(50, 10, 60).round(), "b": rng.choice(["x", "y"], 60)})
chance = lambda rows: 1 / (1 + np.exp((55 - rows["a"]) / 5 - (rows["b"] == "x")))
e = cf.Explainer(chance, rows, policy={"rules": ["a < 80"]}).explain({"a": 35, "b": "y"}, 1)
assert chance(e.foils).item() > 0.5
print(e.to_json())
print([str(one) for one in cf.Explainer(chance, rows).explain_many(rows[:20])])
"""
INNER = "from counterfoil._jit import jit_inner\n@jit_inner\ndef inner(): return {}"
OUTER = """
from counterfoil._jit import jit
from counterfoil.inner import inner
@jit
def outer(): return inner()
"""
tuned_only = pytest.mark.skipif(not _jit.IS_TUNED, reason="numba or the platform is untested.")


def test_an_explanation_runs_as_plain_python():
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run([sys.executable, "-c", EXPLAIN], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def start(script, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    environment |= {name: str(value) for name, value in variables.items()}
    return subprocess.Popen([sys.executable, "-c", script], env=environment, stdout=subprocess.PIPE)


def output(process):
    printed, _ = process.communicate()
    assert process.returncode == 0
    return printed


def written(folder, pattern="counterfoil.*"):
    return {path: path.stat().st_mtime_ns for path in folder.rglob(pattern)}


@tuned_only
def test_two_first_runs_at_once_and_later_ones_give_one_answer(tmp_path):
    both = [start(EXPLAIN, NUMBA_CACHE_DIR=tmp_path) for _ in range(2)]
    first, second = map(output, both)
    compiled = written(tmp_path)
    assert first == second == output(start(EXPLAIN, NUMBA_CACHE_DIR=tmp_path))
    assert compiled and written(tmp_path) == compiled
    for path in sorted(compiled)[::9]:  # as after a full disk
        path.write_bytes(path.read_bytes()[:100])
    assert output(start(EXPLAIN, NUMBA_CACHE_DIR=tmp_path)) == first


@pytest.fixture
def package(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(_jit.__file__).parents[1], tmp_path / "counterfoil", ignore=ignore)
    (tmp_path / "counterfoil/outer.py").write_text(OUTER)
    return tmp_path / "counterfoil"


def edit_and_run(package, number, home, **variables):
    (package / "inner.py").write_text(INNER.format(number))
    script = "from counterfoil.outer import outer; print(outer())"
    places = {"PYTHONPATH": package.parent, "XDG_CACHE_HOME": home, "PYTHONDONTWRITEBYTECODE": 1}
    return int(output(start(script, **places, **variables)))


@tuned_only
def test_where_code_is_kept_and_that_an_edit_elsewhere_renews_it(package, tmp_path):
    run, home = partial(edit_and_run, package), tmp_path / "home"
    assert (run(1, home), run(2, home)) == (1, 2)
    assert len(written(package)) == 4 and not written(home)
    shutil.rmtree(package / "_jit/__pycache__")
    (blocked := package / "_jit/__pycache__").touch()  # read-only, even for root
    assert run(3, home) == 3 and len(written(home)) == 2
    assert run(4, blocked) == 4


def test_the_public_way_keeps_code_until_an_edit_elsewhere(package, tmp_path):
    run = partial(edit_and_run, package, COUNTERFOIL_PUBLIC_NUMBA=1)
    assert run(1, tmp_path) == 1 and (kept := written(package, "*.nbc"))
    assert run(1, tmp_path) == 1 and written(package, "*.nbc") == kept
    assert run(2, tmp_path) == 2
    shutil.rmtree(package / "__pycache__")
    (blocked := package / "__pycache__").touch()
    assert run(3, blocked) == 3


def test_the_public_way_gives_the_same_answer():
    both = [start(EXPLAIN, COUNTERFOIL_PUBLIC_NUMBA=way) for way in (0, 1)]
    assert output(both[0]) == output(both[1])


@pytest.mark.parametrize(
    "untested",
    ["numba.version_info = numba.version_info._replace(short=(0, 99))", "platform.machine = str"],
)
def test_untested_versions_and_platforms_go_the_public_way(untested):
    script = f"import numba, platform, sys; {untested}; import counterfoil.explainer"
    modules = output(start(f"{script}; print(*sys.modules)")).decode().split()
    assert "counterfoil._jit.public" in modules and "counterfoil._jit.tuned" not in modules


def test_only_the_tuned_way_imports_numbas_internals():
    files = [p for p in Path(_jit.__file__).parents[1].rglob("*.py") if p.parent.name != "tuned"]
    pattern = r"^ *(?:from|import) ((?:numba|llvmlite)\S*)"
    imported = {name for p in files for name in re.findall(pattern, p.read_text("utf-8"), re.M)}
    assert imported == {"numba", "numba.extending"}


@pytest.mark.parametrize("dtype", [np.uint32, np.uint64])
def test_the_public_way_finds_the_lowest_bit(dtype):
    find, bits = numba.njit(lambda word: public.trailing_zeros(word)), range(np.iinfo(dtype).bits)
    assert [find(~dtype(0) << dtype(k)) for k in bits] == [*bits]


@_jit.by_reference
class Inner(NamedTuple):
    flag: bool
    small: np.float32
    cube: np.ndarray


@_jit.by_reference
class Outer(NamedTuple):
    part: float
    inner: Inner
    count: int


def read_fields(outer):
    inner = outer.inner
    return outer.part, inner.flag, inner.small, inner.cube[1, 2, 1], outer.count


@tuned_only
def test_each_kind_of_field_is_read_by_its_address(tmp_path, monkeypatch):
    monkeypatch.setattr("counterfoil._jit.tuned.cache._FOLDERS", [tmp_path])
    read, cube = _jit.jit(read_fields), np.arange(48).reshape(2, 3, 8)
    for flag, view in [(True, cube), (False, cube[:, :, ::3])]:
        outer = Outer(0.25, Inner(flag, np.float32(1.5), view), 2**40)
        assert read(outer) == read(copy.deepcopy(outer)) == read_fields(outer)


def add_up(outer: Outer, row: np.ndarray, part: np.ndarray, x: float, shared: np.ndarray, sums):
    sums[0], sums[1] = outer.part + outer.count + outer.inner.cube[0, 0, 1], x + shared[1]
    sums[2], sums[3] = row[-1], part.size
    for i in range(len(part)):
        sums[4] += part[i, 1]


@tuned_only
@pytest.mark.parametrize(("count", "is_mixed"), [(0, False), (3, False), (30, False), (30, True)])
def test_each_kind_of_column_reaches_its_own_fact(count, is_mixed, tmp_path, monkeypatch):
    monkeypatch.setattr("counterfoil._jit.tuned.cache._FOLDERS", [tmp_path])
    rng = np.random.default_rng(0)
    cubes, rows, xs = rng.random((count, 1, 2, 2)), rng.random((count, 6))[:, :3], rng.random(count)
    inners = _jit.stacked(Inner, {"cube": cubes}, flag=True, small=np.float32(1))
    if is_mixed:
        inners[9] = inners[9]._replace(cube=np.arange(4).reshape(1, 2, 2))
    outers = _jit.stacked(Outer, {"inner": inners, "count": range(count)}, part=0.5)
    lengths = [k % 3 for k in range(count)]  # the first part is empty
    parts = _jit.Parts(rng.random((sum(lengths), 2)), lengths)
    columns, (sums, expected) = (outers, rows, parts, xs, repeat(xs)), np.zeros((2, count, 5))
    _jit.jit_each(add_up)(*columns, sums)
    for own in zip(*columns, expected, strict=False):
        add_up(*own)
    assert sums.tolist() == expected.tolist() and expected[:, :3].all()


@tuned_only
def test_an_inner_kernel_refuses_python_and_pickles_by_name():
    with pytest.raises(TypeError, match="Only compiled code"):
        _jit.copy(np.zeros(1), np.zeros(1))
    assert pickle.loads(pickle.dumps(_jit.copy)) is _jit.copy


def test_compiled_code_reads_no_constant_from_another_file():
    package = Path(_jit.__file__).parents[2]
    watched = {".".join(path.relative_to(package).with_suffix("").parts) for path in sources()}
    watched.add("counterfoil._jit")
    for path in sources():
        tree = ast.parse(path.read_text("utf-8"))
        imports = [node for node in tree.body if isinstance(node, ast.ImportFrom)]
        origins = {name.name: node.module for node in imports for name in node.names}
        functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
        compiled = [f for f in functions if any("jit" in ast.dump(d) for d in f.decorator_list)]
        nodes = [node for f in compiled for line in f.body for node in ast.walk(line)]
        used = {origins.get(node.id, "") for node in nodes if isinstance(node, ast.Name)}
        assert {module for module in used if module.startswith("counterfoil")} <= watched, path
