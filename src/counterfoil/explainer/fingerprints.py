"""Short digests that tell whether two results came from the same model, policy and sample."""

import json
from hashlib import sha256
from typing import Any

import numpy as np

from counterfoil._version import __version__
from counterfoil.model import Answers, Decision
from counterfoil.search import Engine


def digest(*parts: Any) -> str:
    """Of arrays and plain data. Saved files are checked by it, so it must never change."""
    hashed = sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hashed.update(f"{part.dtype}{part.shape}".encode() + part.tobytes())
        else:
            hashed.update(json.dumps(part, sort_keys=True, default=str).encode())
    return hashed.hexdigest()[:16]


def behaviour(answers: Answers, decision: Decision) -> str:
    """A model is known by its answers, as it may be any function. Round-off does not count."""
    has_own_cut = decision.threshold is None and not decision.follows_scores
    return digest(answers.scores.astype(np.float32), answers.decided if has_own_cut else None)


def fingerprints(engine: Engine) -> dict[str, Any]:
    sample = engine.sample
    levels = [[*map(str, getattr(column, "levels", ()))] for column in sample.schema.columns]
    matrix = np.where(np.isnan(sample.matrix), np.inf, sample.matrix)  # NaN has many spellings
    return {
        "model": behaviour(engine.answers, engine.oracle.decision),
        "policy": digest(engine.settings.policy.model_dump(exclude_defaults=True)),
        "sample": digest(sample.schema.names, levels, matrix, sample.weights),
        "version": __version__,
        "seed": engine.seed,
    }
