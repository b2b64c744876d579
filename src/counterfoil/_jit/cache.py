"""Keeps compiled kernels on disk, one file for each kernel and signature.

numba's own cache sees a change only in a function's own file, reads no folder that it cannot
write to, and can mix up two signatures when two processes compile at once.
"""

import pickle
import sys
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numba
from numba.core.registry import cpu_target
from numba.misc.appdirs import user_cache_dir

from counterfoil._atomic import write_atomically
from counterfoil.errors import CounterfoilError


def load(name: str) -> Any:
    """What was saved under `name`, or None."""
    for folder in _FOLDERS:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            return pickle.loads((folder / name).read_bytes())
    return None


def save(name: str, content: Any) -> None:
    """Write to the first folder that allows it. If none does, each process compiles anew."""
    for folder in _FOLDERS:
        with suppress(OSError, CounterfoilError):
            folder.mkdir(parents=True, exist_ok=True)
            with write_atomically(folder / name, 0o644) as file:
                pickle.dump(content, file)
            return


def sources() -> list[Path]:
    """The files that compiled code, or a constant in it, comes from."""
    package = Path(__file__).parent.parent
    compiled = [path for path in package.rglob("*.py") if b"counterfoil._jit" in path.read_bytes()]
    return sorted({*compiled, *package.glob("_jit/*.py"), *package.glob("search/**/tuning.py")})


def _folders() -> list[Path]:
    """Each is named after all that the machine code depends on, so that none is ever stale."""
    processor = cpu_target.target_context.codegen().magic_tuple()
    setting = processor, sys.implementation.cache_tag, numba.__version__, numba.config.BOUNDSCHECK
    digest = blake2b(repr(setting).encode(), digest_size=8)
    for path in sources():
        digest.update(path.read_bytes())
    if chosen := numba.config.CACHE_DIR:
        return [Path(chosen, digest.hexdigest()).absolute()]
    usual = [Path(__file__).with_name("__pycache__"), Path(user_cache_dir("counterfoil", False))]
    # For a user without a home, the second is "~" in whatever folder the program is started in.
    return [root / digest.hexdigest() for root in usual if root.is_absolute()]


_FOLDERS = _folders()  # now, as an upgrade may replace the files under a running program
