"""Runs the Dockerfile's steps without Docker, then serves a model from the result.

It needs root on Debian. The image's folders are made in a temporary one, and Debian's Python stands
in for the base image's. All files belong to root, so to the image's user they are read-only.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import urllib.request
from pathlib import Path
from string import Template

PROJECT = Path(__file__).resolve().parent.parent
TOKEN = "a-token-for-this-check"
TRAIN = """
import numpy, pandas, skops.io
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

rng = numpy.random.default_rng(0)
rows = pandas.DataFrame({"income": rng.integers(10, 90, 500), "home": rng.choice(["a", "b"], 500)})
encoder = make_column_transformer((StandardScaler(), ["income"]), (OneHotEncoder(), ["home"]))
model = make_pipeline(encoder, LogisticRegression()).fit(rows, rows["income"] > 50)
skops.io.dump(model, "model.skops")
rows.to_csv("sample.csv", index=False)
"""


def build(root):
    """The image's environment, and its last value of each other instruction."""
    text = (PROJECT / "Dockerfile").read_text().replace("\\\n", "")
    text = re.sub(r"(?<![\w/])/(opt|srv|tmp)\b", rf"{root}/\1", text)
    unset = "PYTHON", "VIRTUAL", "NUMBA", "XDG"
    environment = {k: v for k, v in os.environ.items() if not k.startswith(unset)}
    environment["PATH"], image = "/usr/sbin:/usr/bin:/sbin:/bin", {}
    for instruction, rest in re.findall(r"^([A-Z]+) (.*)", text, re.MULTILINE):
        if instruction in ("ARG", "ENV"):
            pairs = shlex.split(Template(rest).substitute(environment))
            environment |= dict(pair.split("=", 1) for pair in pairs)
        elif instruction == "RUN":
            subprocess.run(rest, shell=True, check=True, env=environment, cwd=root)
        elif instruction == "COPY":
            *sources, target = rest.split()
            Path(target).mkdir(parents=True, exist_ok=True)
            for source in (PROJECT / name for name in sources):
                if source.is_dir():
                    ignore = shutil.ignore_patterns("__pycache__")
                    shutil.copytree(source, target, ignore=ignore, dirs_exist_ok=True)
                else:
                    shutil.copy(source, target)
        else:
            image[instruction] = rest
    return environment, image


def serve(root, environment, image):
    scratch, folder = Path(image["VOLUME"]), Path(image["WORKDIR"])
    scratch.mkdir(), scratch.chmod(0o1777), folder.mkdir()
    subprocess.run(["python", "-c", TRAIN], check=True, env=environment, cwd=folder)
    user, group = map(int, image["USER"].split(":"))
    options = shlex.split("--model model.skops --data sample.csv --host 127.0.0.1 --port 0")
    with subprocess.Popen(
        [*json.loads(image["ENTRYPOINT"]), *options],
        env=environment | {"COUNTERFOIL_TOKEN": TOKEN, "TMPDIR": str(scratch)},
        cwd=folder,
        user=user,
        group=group,
        extra_groups=[],
        stdout=subprocess.PIPE,
        text=True,
    ) as service:
        try:
            address = re.search(r"http\S+", service.stdout.readline())[0]
            probe = (
                image["HEALTHCHECK"].partition("CMD")[2].replace("http://127.0.0.1:8000/", address)
            )
            subprocess.run(json.loads(probe), check=True, env=environment, user=user, cwd=folder)
            body = json.dumps({"fact": {"income": 30, "home": "a"}}).encode()
            headers = {"Authorization": f"Bearer {TOKEN}"}
            request = urllib.request.Request(address + "v1/explain", body, headers)
            with urllib.request.urlopen(request) as reply:
                assert json.load(reply)["found"]
        finally:
            service.terminate()
    assert service.returncode == 0
    late = [path.name for path in scratch.glob(".cache/counterfoil/*/*")]
    assert not late, f"Compiled at the start: {late}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        (root := Path(name)).chmod(0o755)
        serve(root, *build(root))
    print("The image's steps work.")
