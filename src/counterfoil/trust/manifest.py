"""Measures files without running any of them. Where they lie makes no difference."""

import json
import os
import platform
from collections.abc import Iterable
from hashlib import file_digest, sha256
from importlib.metadata import distributions
from pathlib import Path

from counterfoil.languages.catalogue import VARIABLE as LANGUAGES
from counterfoil.trust import sealed
from counterfoil.trust.documents import Manifest, TrustError

PACKAGE = Path(__file__).parents[1]


def measure(model: str, data: Path, policy: Path | None = None, **options: object) -> Manifest:
    """The manifest of these files and options, with this installation and the operator's messages.

    Raises:
        TrustError: If a file is unreadable, or the model could load what is not measured.
    """
    keep_apart(model, data)
    try:
        if messages := os.environ.get(LANGUAGES):
            options["languages"] = _of_folder(Path(messages).resolve(strict=True)).hex()
        if os.environ.get("COUNTERFOIL_RECORD"):  # the service then keeps people's plans
            options["record"] = "on"
        return Manifest(
            code=_of_folder(PACKAGE, but=PACKAGE / "service" / "page"),
            page=_of_folder(PACKAGE / "service" / "page"),
            model=_of_model(model),
            explainer=sealed.read(data)[0].content if sealed.is_sealed(data) else _of_file(data),
            policy=None if policy is None else _of_file(policy),
            options={name: str(value) for name, value in options.items() if value is not None},
            dependencies=_versions(),
        )
    except OSError as error:
        raise TrustError(f"Cannot measure {error.filename}: {error.strerror}.") from None


def keep_apart(model: str, path: Path) -> None:
    """What changes beside a model given as code would change the model's measurement."""
    if (script := _script(model)) and path.resolve().is_relative_to(script.parent):
        raise TrustError(
            f"{script.name} is measured with its whole folder, as it may load what lies there. "
            f"Give it a folder of its own, without {path.name}."
        )


def _script(model: str) -> Path | None:
    home = model.rpartition(":")[0]
    return Path(home).resolve() if home.endswith(".py") and not Path(model).is_file() else None


def _of_model(model: str) -> bytes:
    if script := _script(model):
        if compiled := next(script.parent.rglob("__pycache__"), None):
            raise TrustError(f"Remove {compiled}, as Python would run what it holds unmeasured.")
        name = f"{script.name}:{model.rpartition(':')[2]}"
        return _of_parts([(name, _of_file(script)), ("folder", _of_folder(script.parent))])
    if not Path(model).is_file():
        raise TrustError(f"Cannot measure the model {model}. Name a file, or file.py:name.")
    return _of_parts([(Path(model).suffix.lower(), _of_file(Path(model)))])  # it picks the loader


def _of_folder(folder: Path, but: Path | None = None) -> bytes:
    return _of_parts(
        (path.relative_to(folder).as_posix(), _of_file(path))  # a linked folder fails here
        for path in folder.rglob("*")
        if (path.is_symlink() or not path.is_dir())
        and "__pycache__" not in path.relative_to(folder).parts
        and but not in path.parents
    )


def _of_parts(parts: Iterable[tuple[str, bytes]]) -> bytes:
    listing = sorted((name, digest.hex()) for name, digest in parts)
    return sha256(json.dumps(listing).encode()).digest()


def _of_file(path: Path) -> bytes:
    with path.open("rb") as file:
        return file_digest(file, "sha256").digest()


def _versions() -> dict[str, str]:
    """Of every installed package, as a model may use any. The first on the path is imported."""
    versions = {"python": platform.python_version()}
    for package in distributions():
        metadata = package.metadata
        versions.setdefault(str(metadata["Name"]).lower(), str(metadata["Version"]))
    return dict(sorted(versions.items()))
