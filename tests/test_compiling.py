"""Compiled code can be stepped through, and its cache is never stale."""

import ast
import copy
import os
import pickle
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pytest

from counterfoil import _jit
from counterfoil._jit import cache

EXPLAIN = """
import warnings, numpy as np, pandas as pd, counterfoil as cf
warnings.simplefilter("error")
rng = np.random.default_rng(0)
rows = pd.DataFrame({"a": rng.normal(50, 10, 60).round(), "b": rng.choice(["x", "y"], 60)})
chance = lambda rows: 1 / (1 + np.exp((55 - rows["a"]) / 5 - (rows["b"] == "x")))
e = cf.Explainer(chance, rows, policy={"rules": ["a < 80"]}).explain({"a": 35, "b": "y"}, 1)
assert chance(e.foils).item() > 0.5
print(e.to_json())
"""
INNER = "from counterfoil._jit import jit_inner\n@jit_inner\ndef inner(): return {}"
OUTER = """
from counterfoil._jit import jit
from counterfoil.inner import inner
@jit
def outer(): return inner()
"""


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


def written(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("counterfoil.*")}


def test_two_first_runs_at_once_and_later_ones_give_one_answer(tmp_path):
    both = [start(EXPLAIN, NUMBA_CACHE_DIR=tmp_path) for _ in range(2)]
    first, second = map(output, both)
    compiled = written(tmp_path)
    assert first == second == output(start(EXPLAIN, NUMBA_CACHE_DIR=tmp_path))
    assert compiled and written(tmp_path) == compiled
    for path in sorted(compiled)[::9]:  # as after a full disk
        path.write_bytes(path.read_bytes()[:100])
    assert output(start(EXPLAIN, NUMBA_CACHE_DIR=tmp_path)) == first


@pytest.mark.skipif(sys.platform != "linux", reason="It sets Linux's folder for caches.")
def test_where_code_is_kept_and_that_an_edit_elsewhere_renews_it(tmp_path):
    package, home = tmp_path / "counterfoil", tmp_path / "home"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(_jit.__file__).parents[1], package, ignore=ignore)
    (package / "outer.py").write_text(OUTER)

    def run(number, home):
        (package / "inner.py").write_text(INNER.format(number))
        script = "from counterfoil.outer import outer; print(outer())"
        places = {"PYTHONPATH": tmp_path, "XDG_CACHE_HOME": home, "PYTHONDONTWRITEBYTECODE": 1}
        return int(output(start(script, **places)))

    assert (run(1, home), run(2, home)) == (1, 2)
    assert len(written(package)) == 4 and not written(home)
    shutil.rmtree(package / "_jit/__pycache__")
    (blocked := package / "_jit/__pycache__").touch()  # read-only, even for root
    assert run(3, home) == 3 and len(written(home)) == 2
    assert run(4, blocked) == 4


def pick_and_put(table, i, j, x):
    table[i, j] = max(table[i, -1] + 0, x, table[0][j] * 2)
    return table[np.uint64(1), j] + min(x, table[i, j] + 0), min(i, j, 1), max(i, x)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32, np.bool_])
def test_the_compilers_shortcuts_agree_with_numba(dtype, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_FOLDERS", [tmp_path])
    ours, numbas = _jit.jit(pick_and_put), numba.njit(pick_and_put)
    for view in (np.asarray, np.transpose, lambda table: table[::2, ::-1]):
        for i, j, x in product([0, -2], [2, -3], [-1.5, 40.5, np.nan][: 2 + (dtype == np.float64)]):
            a, b = (view((np.arange(30).reshape(5, 6) % 7).astype(dtype)) for _ in range(2))
            assert repr(ours(a, i, j, x)) == repr(numbas(b, i, j, x))
            np.testing.assert_array_equal(a, b)


class Pair(NamedTuple):
    whole: int
    part: float


@_jit.by_reference
class Inner(NamedTuple):
    flag: bool
    small: np.float32
    cube: np.ndarray


@_jit.by_reference
class Outer(NamedTuple):
    pair: Pair
    inner: Inner
    count: int


def read_fields(outer):
    inner = outer.inner
    return (
        outer.pair.whole,
        outer.pair.part,
        inner.flag,
        inner.small,
        inner.cube[1, 2, 1],
        outer.count,
    )


def test_each_kind_of_field_is_read_by_its_address(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_FOLDERS", [tmp_path])
    read, cube = _jit.jit(read_fields), np.arange(48).reshape(2, 3, 8)
    for flag, view in [(True, cube), (False, cube[:, :, ::3])]:
        outer = Outer(Pair(-7, 0.25), Inner(flag, np.float32(1.5), view), 2**40)
        assert read(outer) == read(copy.deepcopy(outer)) == read_fields(outer)


def test_an_inner_kernel_refuses_python_and_pickles_by_name():
    with pytest.raises(TypeError, match="Only compiled code"):
        _jit.copy(np.zeros(1), np.zeros(1))
    assert pickle.loads(pickle.dumps(_jit.copy)) is _jit.copy


def test_compiled_code_reads_no_constant_from_another_file():
    package = Path(_jit.__file__).parents[2]
    watched = {
        ".".join(path.relative_to(package).with_suffix("").parts) for path in cache.sources()
    }
    watched.add("counterfoil._jit")
    for path in cache.sources():
        tree = ast.parse(path.read_text("utf-8"))
        imports = [node for node in tree.body if isinstance(node, ast.ImportFrom)]
        origins = {name.name: node.module for node in imports for name in node.names}
        functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
        compiled = [f for f in functions if any("jit" in ast.dump(d) for d in f.decorator_list)]
        nodes = [node for f in compiled for line in f.body for node in ast.walk(line)]
        used = {origins.get(node.id, "") for node in nodes if isinstance(node, ast.Name)}
        assert {module for module in used if module.startswith("counterfoil")} <= watched, path
