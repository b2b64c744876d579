"""Runs a page's examples. As a script, it brings the manual's output and plots up to date.

A block of `python` or `bash` is run, and one with a title is written to a file of that name. A
block of `text` with the title "Output" shows what the block before it prints. A picture that an
example saves as NAME.png is shown from docs/images/NAME.png.
"""

import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
OUTPUT = '```text title="Output"\n'
BLOCK = re.compile(
    r'^```(python|bash|toml|text(?= title="Output"))(?: title="(.+?)")?\n(.*?)^```',
    re.MULTILINE | re.DOTALL,
)


def run(page, folder):
    """Runs the examples in order, and gives the page's text with the output that they had."""
    namespace, printed = {"__name__": "example"}, ""

    def run_block(block):
        nonlocal printed
        language, title, code = block.groups()
        if language == "text":
            lines = printed.strip("\n").split("\n")
            return OUTPUT + "".join(f"{line.rstrip()}\n" for line in lines) + "```"
        if title:
            Path(title).write_text(code, "utf-8")
        elif language == "python":
            with redirect_stdout(StringIO()) as stream:
                exec(compile(code, page.name, "exec"), namespace)
            printed = stream.getvalue()
        elif language == "bash":
            done = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"
            printed = done.stdout
        return block[0]

    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    # pandas and the command line fit their tables to the terminal.
    with chdir(folder), patch.dict(os.environ, PATH=path, COLUMNS="100"):
        return BLOCK.sub(run_block, page.read_text("utf-8"))


def refresh(page):
    with TemporaryDirectory() as folder:
        page.write_text(text := run(page, folder), "utf-8")
        for picture in Path(folder).glob("*.png"):
            if f"images/{picture.name}" in text:
                shutil.copy(picture, ROOT / "docs" / "images")


if __name__ == "__main__":
    os.environ["MPLBACKEND"] = "Agg"
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        if OUTPUT in page.read_text("utf-8"):
            refresh(page)
            print("Refreshed", page.relative_to(ROOT))
