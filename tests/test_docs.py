"""The manual's examples run: each page's in order, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import counterfoil as cf

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(
    r"^```(python|bash|toml)(?: title=\"(.+?)\")?\n(.*?)^```", re.MULTILINE | re.DOTALL
)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    namespace = {"__name__": "example"}
    for language, title, code in BLOCK.findall(page.read_text("utf-8")):
        if title:
            Path(title).write_text(code, "utf-8")
        elif language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "bash":
            done = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_key_is_in_the_policy_reference():
    page = (ROOT / "docs" / "policy.md").read_text("utf-8")
    keys = [*cf.Policy.model_fields, *cf.Feature.model_fields, *cf.Outcome.model_fields]
    assert [key for key in keys if f"`{key}`" not in page] == []
