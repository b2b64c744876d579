"""Compiled code can be stepped through, and its cache is never stale."""

import ast
import os
import subprocess
import sys
from pathlib import Path

from counterfoil import _jit
from counterfoil.model import targets

EXPLAIN = """
import warnings, numpy as np, pandas as pd, counterfoil as cf
warnings.simplefilter("error")
rng = np.random.default_rng(0)
rows = pd.DataFrame({"a": rng.normal(50, 10, 60).round(), "b": rng.choice(["x", "y"], 60)})
chance = lambda rows: 1 / (1 + np.exp((55 - rows["a"]) / 5 - (rows["b"] == "x")))
e = cf.Explainer(chance, rows, policy={"rules": ["a < 80"]}).explain({"a": 35, "b": "y"}, 1)
assert chance(e.foils).item() > 0.5
"""


def test_an_explanation_runs_as_plain_python():
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run([sys.executable, "-c", EXPLAIN], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_each_cache_is_named_after_all_compiled_sources():
    assert targets._rate.py_func.__qualname__.endswith(_jit._digest())
    assert Path(targets.__file__) in _jit.sources()


def test_compiled_code_reads_no_constant_from_another_file():
    package = Path(_jit.__file__).parents[2]
    watched = {".".join(path.relative_to(package).with_suffix("").parts) for path in _jit.sources()}
    watched.add("counterfoil._jit")
    for path in _jit.sources():
        tree = ast.parse(path.read_text("utf-8"))
        imports = [node for node in tree.body if isinstance(node, ast.ImportFrom)]
        origins = {name.name: node.module for node in imports for name in node.names}
        functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
        compiled = [f for f in functions if any("jit" in ast.dump(d) for d in f.decorator_list)]
        nodes = [node for f in compiled for line in f.body for node in ast.walk(line)]
        used = {origins.get(node.id, "") for node in nodes if isinstance(node, ast.Name)}
        assert {module for module in used if module.startswith("counterfoil")} <= watched, path
