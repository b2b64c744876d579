"""The demos on an install that lacks their extra."""

import subprocess
import sys


def test_a_demo_without_scikit_learn_names_the_extra():
    script = "import sys; sys.modules['sklearn'] = None; from counterfoil.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "demo"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "'demo' extra" in done.stderr and "Traceback" not in done.stderr
