"""A run over a file during an outage of the model."""

import pandas as pd
import pytest
from support import chance, make_loans
from typer.testing import CliRunner

from counterfoil.batch import run
from counterfoil.cli import app
from counterfoil.files import models
from counterfoil.model import ModelUnavailableError, calls


@pytest.mark.parametrize("error", [ConnectionError, RuntimeError])
def test_an_outage_marks_no_row_as_bad_and_the_run_resumes(error, tmp_path, monkeypatch):
    loans, outage = make_loans(300), {"is_due": True, "has_begun": False}

    def scorer(rows):
        outage["has_begun"] |= outage["is_due"] and (rows.age == 99).any()
        if outage["has_begun"]:
            raise error
        return chance(rows)

    monkeypatch.setattr(calls, "sleep", lambda _: None)
    monkeypatch.setattr(run, "CHUNK_ROWS", 5)
    monkeypatch.setattr(models, "_named", lambda *_: scorer)
    monkeypatch.chdir(tmp_path)
    loans.to_csv("sample.csv", index=False)
    loans[:15].assign(age=loans.age.mask(loans.index == 12, 99)).to_csv("facts.csv", index=False)
    command = "explain --model a:b --data sample.csv --facts facts.csv --target 1 --out foils.csv"
    assert isinstance(CliRunner().invoke(app, command).exception, ModelUnavailableError)
    assert not (tmp_path / "foils.csv").exists()
    outage.update(is_due=False, has_begun=False)
    assert "Resuming after 10 facts" in CliRunner().invoke(app, command).output
    statuses = pd.read_csv("foils.csv").status
    assert len(statuses) == 15
    assert "error" not in set(statuses)
