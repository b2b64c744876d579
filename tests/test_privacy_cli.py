"""`counterfoil privacy` and the health demo."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from counterfoil import SettingsError, demos
from counterfoil.cli import app
from counterfoil.cli.privacy import show_demo


@pytest.fixture
def run(tmp_path, monkeypatch, loans, refused):
    monkeypatch.chdir(tmp_path)
    loans.to_csv("sample.csv", index=False)
    refused.iloc[:2].to_csv("full.csv", index=False)
    refused.iloc[:2].drop(columns=["income", "debt"]).to_csv("part.csv", index=False)
    Path("policy.toml").write_text(
        'outcome.favourable = "approved"\ngroups.money = ["income", "debt"]\n'
        "features.age.required = true\n"
    )
    common = "privacy --model support:chance --data sample.csv --policy policy.toml"

    def run(options, typed=None):
        return CliRunner().invoke(app, f"{common} {options}", typed, catch_exceptions=False)

    return run


def ending(result):
    return json.loads(result.stdout[result.stdout.index("{") :])  # the runner echoes what is typed


def test_text_and_a_plot(run):
    output = run("--facts full.csv --plot sharing.png --language de").stdout
    assert output.count("Wichtigste Gründe") == 2 and "Zeile 3" in output
    assert Path("sharing.png").read_bytes().startswith(b"\x89PNG")


def test_json_from_a_file_without_the_secrets(run):
    first, _ = json.loads(run("--facts part.csv --withhold money,sex --format json").stdout)
    assert first["sharing"]["now"]["withheld"] == ["sex", "income", "debt"]
    assert "age" in first["minimum"]["shared"] and first["foils"]["found"]


def test_the_interview_asks_again_after_a_slip(run):
    result = run("--interview --format json", "\nforty\n40.5\n40\n500000\n")
    assert "Always required" in result.stderr and "is not a number" in result.stderr
    end = ending(result)
    assert (end["outcome"], end["answered"]) == ("approved", ["age", "income"])


def test_an_empty_answer_stays_private(run):
    end = ending(run("--interview --format json", "40\n" + "\n" * 19))
    assert not end["settled"] and end["answered"] == ["age"] and "income" in end["refused"]


def test_a_needed_answer_can_be_given_after_all_or_the_interview_stopped(run):
    result = run("--interview --format json", "40\n\n1\n500000\n")
    assert "will probably not settle" in result.stderr and ending(result)["settled"]
    end = ending(run("--interview --format json", "40\n\nx\n3\n"))
    assert (end["question"], end["needs"], end["answered"]) == (None, ["income"], ["age"])


def test_wrong_options(run):
    assert run("").exit_code == run("--facts full.csv --plot a.doc").exit_code == 2
    with pytest.raises(SettingsError, match="like income=3"):
        run("--facts full.csv --sensitivity income")


@pytest.mark.parametrize(("language", "phrase"), [("en", "surcharge"), ("de", "Zuschlag")])
def test_the_health_demo(capsys, language, phrase):
    show_demo(demos.load("health"), language, 1)
    assert capsys.readouterr().out.count(phrase) >= 4
