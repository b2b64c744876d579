"""Writes the oTree project. Its code is the same for every study, which items.json alone fills."""

import json
from collections.abc import Mapping
from pathlib import Path
from secrets import token_urlsafe
from tempfile import TemporaryDirectory
from typing import Any

from counterfoil.errors import CounterfoilError

_KIT = Path(__file__).with_name("kit")  # its Python files end in .in, as they are not our modules


def write_project(items: Mapping[str, Any], folder: str | Path) -> None:
    """Write a study as an oTree project. The folder appears whole or not at all.

    Args:
        items: What `draw_items` gave.
        folder: It must be new, as an old one may hold ratings.

    Raises:
        CounterfoilError: The folder exists, or cannot be written.
    """
    folder = Path(folder)
    if folder.exists():
        raise CounterfoilError(f"{folder} exists. Name a new folder for the study.")
    try:
        with TemporaryDirectory(dir=folder.parent) as scratch:
            project = Path(scratch, "project")
            for source in filter(Path.is_file, _KIT.rglob("*")):
                path = project / str(source.relative_to(_KIT)).removesuffix(".in")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(source.read_bytes().replace(b"@SECRET@", token_urlsafe().encode()))
            (project / "items.json").write_text(
                json.dumps(items, indent=1, ensure_ascii=False), "utf-8"
            )
            project.rename(folder)
    except OSError as error:
        raise CounterfoilError(f"Cannot write {folder}: {error.strerror}.") from error
