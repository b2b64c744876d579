import csv
import io
import json
import os
import signal
import subprocess
import sys
import time
import tomllib
from contextlib import suppress
from pathlib import Path

import joblib
import pandas as pd
import pytest
import typer
from damage import altered, damaged
from hypothesis import given
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support import chance, is_approved, make_loans

import counterfoil as cf
from counterfoil._atomic import write_privately
from counterfoil.batch import run
from counterfoil.batch.recheck import recheck
from counterfoil.cli import app, main

MODELS = """
import os
from support import chance

def model(rows):
    if (rows["home"] == "boat").any():
        raise ValueError("no boats")
    return chance(rows)

def stricter(rows):
    return chance(rows) ** 1.8

def strictest(rows):
    return chance(rows) ** 4

def dated(rows):
    return chance(rows) ** (1 + (rows["opened"].dt.year > 2020))

def killed(rows):
    if (rows["customer_id"] == "last").any():
        os.kill(os.getpid(), int(os.environ["SIGNAL"]))
    return chance(rows)

def interrupted(rows):
    if (rows["customer_id"] == os.environ.get("STOP_AT")).any():
        raise KeyboardInterrupt
    return chance(rows)
"""
EXPLAIN = "explain --model lender.py:model --data saved --facts facts.csv --target 1"


def customers(rows, seed):
    return make_loans(rows, seed).assign(customer_id=[f"c{i:04}" for i in range(rows)])


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    (folder / "lender.py").write_text(MODELS)
    customers(500, 0).to_csv(folder / "sample.csv", index=False)
    cf.Explainer(chance, customers(500, 0)).save(folder / "saved")
    facts = customers(40, 1).assign(status="=1+1").astype({"age": object})
    facts.loc[3, "age"], facts.loc[5, "home"], facts.loc[7, "status"] = "old", "boat", "<script>"
    facts.to_csv(folder / "facts.csv", index=False)
    return folder


@pytest.fixture
def cli(prepared, tmp_path, monkeypatch, capsys):
    """Runs a command in a fresh folder, and gives its exit code, its output and its errors."""
    for path in prepared.glob("[fls]*"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "CHUNK_ROWS", 10)

    def call(command):
        monkeypatch.setattr(sys, "argv", ["counterfoil", *command.split()])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, *capsys.readouterr()

    return call


def test_every_row_is_in_the_table_with_its_own_columns_and_a_status(cli):
    code, out, errors = cli(f"{EXPLAIN} --format csv")
    rows = list(csv.DictReader(out.splitlines()))
    assert code == 3 and "2 error" in errors and "Row 5: Column 'age' holds 'old'" in errors
    assert [(r["row"], r["customer_id"]) for r in rows] == [
        (f"{i + 2}", f"c{i:04}") for i in range(40)
    ]
    assert "'old'" in rows[3]["reason"] and "no boats" in rows[5]["reason"]
    assert {row["status"] for row in rows} == {"found", "already", "error"}
    assert rows[0]["fact_status"] == "'=1+1"


def test_all_formats_hold_the_same_foils(cli):
    for ending in ("csv", "parquet", "json", "jsonl"):
        cli(f"{EXPLAIN} -n 2 --out foils.{ending}")
    table, documents = pd.read_parquet("foils.parquet"), json.loads(Path("foils.json").read_text())
    foils = table[table["status"] == "found"].filter(regex="^new_").rename(columns=lambda n: n[4:])
    assert (chance(foils.astype(make_loans(1).dtypes)) > 0.5).all()
    assert foils.to_dict("records") == [f["values"] for d in documents for f in d["foils"]]
    assert pd.read_csv("foils.csv")["new_income"].equals(table["new_income"])
    assert [*map(json.loads, Path("foils.jsonl").read_text().splitlines())] == documents
    assert set(table["model_fingerprint"]) == {documents[0]["fingerprints"]["model"]}
    assert not list(Path().glob("*.unfinished"))


def test_text_html_and_the_summary(cli):
    _, out, errors = cli(f"{EXPLAIN} --by sex --summary summary.json")
    assert "Row 2 (customer_id: c0000" in out and "the result" in out and "Mean cost" in errors
    summary = json.loads(Path("summary.json").read_text())
    assert summary["facts"] == 40 and set(summary["groups"]) == {"f", "m"}
    assert (
        sum(group["facts"] for group in summary["groups"].values()) == summary["statuses"]["found"]
    )
    cli(f"{EXPLAIN} --out report.html")
    page = Path("report.html").read_text()
    assert page.count("<article>") == 40 and "40 facts" in page
    assert "<script" not in page and "http" not in page.replace("http-equiv", "")


def test_principal_reasons_come_in_the_policys_words_also_without_a_foil(cli):
    locked = "".join(f"{name}.immutable = true\n" for name in make_loans(1))
    Path("policy.toml").write_text(f'[features]\n{locked}income.label = "Yearly pay"')
    command = f"{EXPLAIN} --policy policy.toml --reasons 2"
    rows = csv.DictReader(cli(f"{command} --format csv")[1].splitlines())
    documents = json.loads(cli(f"{command} --format json")[1])
    for row, document in zip(rows, documents, strict=True):
        texts = [reason["text"] for reason in document.get("principal_reasons", ())]
        assert [text for k in (1, 2) if (text := row[f"principal_reason_{k}"])] == texts
        assert row["status"] != "found" and bool(texts) == (row["status"] != "error")
    assert all("Yearly pay: " in cli(f"{command} --format {f}")[1] for f in ("text", "html"))


def test_reasons_have_their_codes_and_a_protected_one_is_reported(cli):
    policy = "outcome.favourable = 1\nfeatures.income = {reason_code = 'A1', protected = true}"
    Path("policy.toml").write_text(policy)
    command = f"{EXPLAIN} --policy policy.toml --reasons 2"
    _, out, errors = cli(f"{command} --format csv")
    rows = list(csv.DictReader(out.splitlines()))
    assert {row["principal_reason_code_1"] for row in rows} == {"A1", ""}
    assert errors.count("Warning: The protected attribute 'income'") == 1
    assert all("A1: " in cli(f"{command} --format {f}")[1] for f in ("text", "html"))


def test_rivals_hold_with_a_sample_a_saved_explainer_and_workers(cli):
    command = f"{EXPLAIN} --format csv --rival lender.py:stricter"
    (out,) = {cli(f"{command} --data {own}")[1] for own in ("sample.csv", "saved --workers 2")}
    foils = pd.read_csv(io.StringIO(out)).query("status == 'found'")
    assert len(foils) > 9 and (foils["foil_score"] ** 1.8 > 0.5).all()
    assert set(foils["rivals_held"]) == {1} and foils["rivals_fingerprint"].notna().all()
    cli(f"{command.replace('explain', 'audit').replace('--format csv', '')} --out audit.json")
    assert json.loads(Path("audit.json").read_text())["groups"][0]["share_lasting"] == 1


def test_recheck_counts_the_rivals_that_accept_each_foil(cli):
    cli(f"{EXPLAIN} --out foils.csv")
    foils = pd.read_csv("foils.csv").query("status == 'found'")
    held = (1 + (foils["foil_score"] ** 1.8 > 0.5)).tolist()
    command = "recheck --model lender.py:model --data saved --results foils.csv --out verdicts.csv"
    code, out, _ = cli(f"{command} --rival lender.py:stricter --rival lender.py:model")
    assert pd.read_csv("verdicts.csv")["rivals_held"].tolist() == held and 1 in held
    assert code == 0 and f" {held.count(2)} also hold under every rival" in out


def test_letters_drafts_and_evaluations_take_rivals(cli):
    customers(12, 1).to_csv("facts.csv", index=False)
    given, rival = EXPLAIN.removeprefix("explain"), "--rival lender.py:stricter"
    for name, option in (("plain", ""), ("careful", rival)):
        assert cli(f"letter --release all {given} --format text --out {name} {option}")[0] == 0
        assert cli(f"evaluate {given} --method auto --out {name}.csv {option}")[0] == 0
    plain, careful = (
        [p.read_text() for p in sorted(Path(n).iterdir())] for n in ("plain", "careful")
    )
    assert len(plain) == len(careful) and plain != careful
    assert not pd.read_csv("plain.csv").equals(pd.read_csv("careful.csv"))
    draft = "init sample.csv --model lender.py:model"
    assert cli(f"{draft} {rival}")[1] != cli(draft)[1]
    assert cli(f"init sample.csv {rival}")[0] == 2


def test_the_foils_of_someone_who_withholds_hold_under_rivals(cli):
    facts = customers(30, 1)
    facts = facts[chance(facts) < 0.4][:3]
    facts.to_csv("facts.csv", index=False)
    command = EXPLAIN.replace("explain", "privacy") + " --withhold sex --format json"
    entries = json.loads(cli(f"{command} --rival lender.py:strictest")[1])
    foils = [entry["foils"]["foils"][0] for entry in entries]
    rows = pd.DataFrame([foil["values"] for foil in foils], facts.index).assign(sex=facts["sex"])
    assert (chance(rows) ** 4 > 0.5).all() and {foil["rivals_held"] for foil in foils} == {1}


def test_a_command_that_reads_tables_has_the_options_that_their_errors_name():
    commands = typer.main.get_command(app).commands
    for name, command in (commands | commands["trust"].commands).items():
        options = {option for parameter in command.params for option in parameter.opts}
        if "--data" in options and name != "seal":  # `seal` reads no table
            assert {"--columns", "--decimal", "--percent"} <= options, name


@pytest.mark.parametrize("command", ["privacy", "evaluate --method auto"])
def test_files_without_a_header_give_the_same_with_columns(cli, command):
    sample, facts = make_loans(300, 0), make_loans(6, 1)
    command += " --model lender.py:model --data sample.csv --facts facts.csv --target 1"

    def result(header, option=""):
        sample.to_csv("sample.csv", index=False, header=header)
        facts.to_csv("facts.csv", index=False, header=header)
        code, out, _ = cli(f"{command} {option}")
        return code, [
            line for line in out.splitlines() if not line.startswith(("Row", "Processor"))
        ]

    assert result(False)[0] == 1
    assert result(False, f"--columns {','.join(sample)}") == (0, result(True)[1])


def test_a_sample_a_saved_explainer_and_two_workers_agree(cli):
    assert cli("save --model lender.py:model --data sample.csv --out own.counterfoil")[0] == 0
    sources = ("sample.csv", "own.counterfoil", "saved --workers 2")
    assert len({cli(f"{EXPLAIN} --format csv --data {source}")[1] for source in sources}) == 1


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ("--facts absent.csv", 1, "Cannot read absent.csv"),
        ("--data absent.parquet", 1, "No such file"),
        ("--facts lender.py", 1, "lacks the column"),
        ("--target granted", 1, "outcome.classes"),
        ("--out lender.py --format text", 1, "would be replaced"),
        ("--method magic --out a.csv", 1, "no method 'magic'"),
        ("--by sexx --format json", 1, "Did you mean 'sex'"),
        ("--out facts.csv", 1, "would be replaced"),
        ("--out nowhere/a.csv", 1, "Cannot write"),
        ("--seed 4", 1, "saved with seed 0"),
        ("--out a.doc", 2, "must end in"),
    ],
)
def test_errors_name_their_cause_and_leave_nothing(cli, options, code, message):
    before = sorted(Path().iterdir())
    ended, out, errors = cli(f"{EXPLAIN} {options}")
    assert (ended, out) == (code, "") and message in errors
    assert sorted(path for path in Path().iterdir() if path.name != "__pycache__") == before


def test_an_interrupted_run_resumes_but_only_as_itself(cli, monkeypatch):
    command = f"{EXPLAIN} --model lender.py:interrupted --out foils.csv"
    cli(f"{command} --out whole.csv")
    monkeypatch.setenv("STOP_AT", "c0025")
    assert cli(command)[0] == 130 and not Path("foils.csv").exists()
    Path("policy.toml").write_text("max_changes = 1")
    others = {"model": "--model lender.py:stricter", "policy": "--policy policy.toml"}
    others |= {"file of facts": "--facts sample.csv", "target": "--target 0"}
    for difference, option in others.items():
        assert f"differs in: {difference}." in cli(f"{command} {option}")[2]
    monkeypatch.setenv("STOP_AT", "c0005")  # which is done, and so is not met again
    assert "Resuming after 20 facts" in cli(command)[2]
    assert Path("foils.csv").read_bytes() == Path("whole.csv").read_bytes()


def test_restart_discards_an_unfinished_run(cli, monkeypatch):
    monkeypatch.setenv("STOP_AT", "c0025")
    cli(f"{EXPLAIN} --model lender.py:interrupted --out foils.csv")
    cli(f"{EXPLAIN} --target 0 --out foils.csv --restart")
    assert set(pd.read_csv("foils.csv")["target"].dropna()) == {0}


def test_a_run_keeps_others_out_while_it_lives_and_loses_no_row_when_killed(cli):
    customers(2_000, 2).to_csv("many.csv", index=False)
    command = [sys.executable, "-m", "counterfoil", *EXPLAIN.split(), "--facts", "many.csv"]
    command += ["--model", "support:chance", "--out", str(out := Path("foils.parquet").resolve())]
    Path("support.py").write_bytes(Path(__file__).with_name("support.py").read_bytes())
    with subprocess.Popen(command) as process:
        while not Path("foils.parquet.unfinished/000000.parquet").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGSTOP)
        try:
            for option in ("", "--restart"):
                code, _, errors = cli(f"{EXPLAIN} --out foils.parquet {option}")
                assert code == 1 and "Another run is writing" in errors
        finally:
            process.send_signal(signal.SIGKILL)
    assert not out.exists()
    assert "Resuming" in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert pd.read_parquet(out)["row"].tolist() == list(range(2, 2_002))


@pytest.mark.parametrize("ending", ["csv", "parquet", "json", "jsonl"])
def test_recheck_finds_exactly_the_foils_that_are_lost(cli, ending):
    cli(f"{EXPLAIN} --out foils.{ending}")
    cli(f"{EXPLAIN} --out reference.csv")
    issued = pd.read_csv("reference.csv").dropna(subset="foil")
    command = f"recheck --model lender.py:model --data saved --results foils.{ending}"
    assert cli(command)[:2] == (0, f"Of {len(issued)} foils, {len(issued)} hold and 0 are lost.\n")

    cut_off = issued["foil_score"].median() + 1e-9
    assert cli(f"{command} --threshold {cut_off} --out verdicts.csv")[0] == 4
    verdicts = pd.read_csv("verdicts.csv")
    assert verdicts["customer_id"].tolist() == issued["customer_id"].tolist()
    assert (verdicts["status"] == "holds").tolist() == (issued["foil_score"] >= cut_off).tolist()

    out = cli(f"{command} --model lender.py:stricter")[1]
    assert out.count("wanted 1, now 0") == (issued["foil_score"] ** 1.8 < 0.5).sum() > 0


@pytest.mark.parametrize("ending", ["csv", "json"])
def test_recheck_loses_the_foils_that_new_limits_forbid(cli, ending):
    cli(f"{EXPLAIN} -n 2 --out foils.{ending}")
    cli(f"{EXPLAIN} -n 2 --out reference.json")
    documents = json.loads(Path("reference.json").read_text())
    moves = [{c["feature"]: c for c in f["changes"]} for d in documents for f in d["foils"]]
    rises = [m["income"]["to"] - m["income"]["from"] if "income" in m else 0 for m in moves]
    for policy, forbidden in {
        "features.income.immutable = true": ["income" in move for move in moves],
        "features.income.max_change = 20000": [abs(rise) > 20_000 for rise in rises],
        "rules = ['change(income) <= 15000']": [rise > 15_000 for rise in rises],
        "max_changes = 1": [len(move) > 1 for move in moves],
    }.items():
        Path("policy.toml").write_text(policy)
        command = f"recheck --model lender.py:model --data saved --results foils.{ending}"
        assert cli(f"{command} --policy policy.toml --out verdicts.csv")[0] == 4
        verdicts = pd.read_csv("verdicts.csv")
        assert (verdicts["status"] == "lost").tolist() == forbidden and not all(forbidden)
        assert verdicts["reason"].notna().tolist() == forbidden


@pytest.mark.parametrize("ending", ["csv", "json"])
def test_recheck_takes_columns_named_like_its_own(cli, ending):
    names = {"income": "target", "debt": "row", "job_years": "status", "customer_id": "foil"}
    customers(100, 0).rename(columns=names).to_csv("odd.csv", index=False)
    back = {new: old for old, new in names.items()}
    Path("odd.py").write_text(
        f"from support import chance\nmodel = lambda rows: chance(rows.rename(columns={back}))"
    )
    cli(f"explain --model odd.py:model --data odd.csv --facts odd.csv --out foils.{ending}")
    command = f"recheck --model odd.py:model --data odd.csv --results foils.{ending} --out v.csv"
    assert cli(command)[0] == 0
    verdicts = pd.read_csv("v.csv")
    assert len(verdicts) > 90 and set(verdicts["status"]) == {"holds"}
    assert verdicts["fact_foil"].tolist() == [f"c{row - 2:04}" for row in verdicts["row"]]


RECHECK = "recheck --model lender.py:stricter --data saved --out verdicts.csv --results"


def issue_under(cli, policy, out, options=""):
    Path("policy.toml").write_text(policy)
    for name in {out, "reference.csv"}:
        cli(f"{EXPLAIN} --policy policy.toml --out {name} {options}")
    return pd.read_csv("reference.csv").dropna(subset="foil")


def statuses():
    return pd.read_csv("verdicts.csv")["status"].tolist()


@pytest.mark.parametrize("ending", ["csv", "parquet", "jsonl"])
def test_recheck_keeps_the_cut_off_that_foils_were_issued_under(cli, ending):
    issued = issue_under(cli, "durability = 0\noutcome.threshold = 0.8", out := f"foils.{ending}")
    code, _, errors = cli(f"{RECHECK} {out}")
    assert code == 4 and "cut-off of 0.8 for the outcome 1" in errors
    assert [s == "holds" for s in statuses()] == (issued["foil_score"] ** 1.8 >= 0.8).tolist()
    assert cli(f"{RECHECK} {out} --no-threshold")[0] == 0
    assert cli(f"{RECHECK} {out} --threshold 0.6")[0] == 0


def test_recheck_keeps_a_cut_off_below_which_it_is_better(cli):
    Path("rate.py").write_text("model = lambda rows: rows['debt'] // 1000 - rows['job_years']")
    policy = "[outcome]\nbetter = 'lower'\nthreshold = -5"
    Path("policy.toml").write_text(policy)
    files = "--model rate.py:model --data sample.csv"
    cli(f"explain {files} --facts facts.csv --policy policy.toml --out foils.csv")
    assert pd.read_csv("foils.csv")["foil_score"].max() <= -5
    assert cli(f"recheck {files} --results foils.csv")[0] == 0


def test_recheck_takes_a_rare_category_as_it_was_issued(cli):
    Path("rule.py").write_text("model = lambda r: r['income'] + 2e4 * (r['home'] == 'NA') > 7e4")
    customers(9, 1).assign(home="NA").to_csv("few.csv", index=False)
    Path("policy.toml").write_text("features.home.immutable = true")
    files = "--model rule.py:model --data sample.csv --policy policy.toml"
    cli(f"explain {files} --facts few.csv --target True --out foils.csv")
    assert pd.read_csv("foils.csv")["new_income"].min() < 7e4
    assert cli(f"recheck {files} --results foils.csv")[0] == 0


def test_recheck_keeps_whose_cut_off_it_was(cli):
    issue_under(cli, "[outcome]\nfavourable = 0\nthreshold = 0.3", "foils.csv", "--target 0")
    assert cli(f"{RECHECK} foils.csv --model lender.py:model")[0] == 0


@pytest.mark.parametrize("name", ["plain.csv", "plain.parquet", "cut.csv", "cut.jsonl"])
def test_recheck_reads_the_first_releases_files_and_guesses_no_cut_off(cli, name):
    """Release 0.1 wrote these, the last two under a cut-off of 0.8 that they do not record."""
    Path(name).write_bytes((Path(__file__).with_name("results_0_1") / name).read_bytes())
    make_loans(500).to_csv("sample.csv", index=False)
    command = f"{RECHECK} {name} --data sample.csv"
    assert cli(f"{command} --model lender.py:model")[0] == 0 and statuses() == ["holds"] * 2
    code, _, errors = cli(command)
    if name.startswith("plain"):
        assert code == 4 and statuses() == ["lost"] * 2
        return
    assert code == 3 and "--threshold" in errors and statuses() == ["error"] * 2
    assert cli(f"{command} --threshold 0.8")[0] == 4 and cli(f"{command} --no-threshold")[0] == 0


def test_recheck_loses_the_foils_that_are_off_a_new_step(cli):
    issued = issue_under(cli, "features.income.step = 500", "foils.csv")
    command = f"{RECHECK} foils.csv --model lender.py:model --policy policy.toml"
    assert cli(command)[0] == 0
    Path("policy.toml").write_text("features.income.step = 1000")
    off = issued["changed"].str.contains("income") & (issued["new_income"] % 1000 > 0)
    assert cli(command)[0] == 4 and [s == "lost" for s in statuses()] == off.tolist()


def test_a_replaced_output_keeps_its_mode_and_its_link(cli):
    Path("link.csv").symlink_to("foils.csv")
    for mode in (0o600, 0o664):
        Path("foils.csv").write_text("")
        Path("foils.csv").chmod(mode)
        cli(f"{EXPLAIN} --out link.csv")
        assert Path("foils.csv").stat().st_mode & 0o777 == mode
        assert Path("link.csv").is_symlink() and len(pd.read_csv("foils.csv")) == 40
    cli("save --model lender.py:model --data saved --out foils.csv")
    assert Path("foils.csv").stat().st_mode & 0o777 == 0o600


def test_a_sample_loses_its_gaps_only_if_the_model_takes_none(cli, model):
    joblib.dump(model, "m.joblib")
    sample = make_loans(200).assign(label=None)
    sample.assign(income=sample["income"].where(sample.index > 2)).to_csv("gaps.csv", index=False)
    code, _, errors = cli("save --model m.joblib --allow-pickle --data gaps.csv --out own")
    assert code == 0 and "Left out 3 of the sample's 200 rows" in errors


def test_text_becomes_dates_for_a_model_that_needs_them(cli):
    opened = pd.date_range("2020", periods=100, freq="W").strftime("%d.%m.%Y")
    make_loans(100).assign(opened=opened).to_csv("dated.csv", index=False)
    files = "--model lender.py:dated --data dated.csv"
    Path("policy.toml").write_text("features.opened.past = false")
    files += " --policy policy.toml"
    assert cli(f"explain {files} --facts dated.csv --target 1 --out foils.csv")[0] == 0
    assert pd.read_csv("foils.csv")["changes"].str.contains("opened: 2021-.* -> 2020-").any()
    assert cli(f"recheck {files} --results foils.csv")[0] == 0
    Path("policy.toml").write_text("features.opened.direction = 'up'")
    assert "change of opened" in cli(f"recheck {files} --results foils.csv")[1]


def test_a_folder_of_parquet_parts_is_one_table(cli):
    rows = customers(36, 1).assign(note=[None] * 18 + ["late"] * 18)
    rows.to_parquet("whole.parquet")
    for k in range(12):
        Path(f"parts/half={k // 6}").mkdir(parents=True, exist_ok=True)
        part = rows[3 * k : 3 * k + 3].astype({"note": object})
        part.to_parquet(f"parts/half={k // 6}/part.{k}.parquet", index=False)
    Path("parts/_SUCCESS").touch()
    for source in ("whole.parquet", "parts"):
        assert cli(f"{EXPLAIN} --facts {source} --out {source}.csv")[0] == 0
    table = pd.read_csv("parts.csv")
    assert table.pop("half").tolist() == [0] * 18 + [1] * 18
    pd.testing.assert_frame_equal(table, pd.read_csv("whole.parquet.csv"))
    assert "[features.income]" in cli("init parts")[1]
    assert "a part of" in cli(f"{EXPLAIN} --facts parts --out parts/foils.parquet")[2]


def test_columns_are_named_only_in_the_files_without_a_header(cli):
    rows = customers(60, 0)
    rows.to_csv("bare.data", index=False, header=False)
    rows.to_csv("named.csv", index=False)
    rows.iloc[:, ::-1].to_csv("turned.csv", index=False)
    assert "no header" in cli(f"{EXPLAIN} --facts bare.data")[2]
    for data, facts in [("bare.data", "turned.csv"), ("named.csv", "bare.data")]:
        cli(f"{EXPLAIN} --data {data} --facts {facts} --columns {','.join(rows)} --out {facts}.csv")
    one, other = (pd.read_csv(f"{name}.csv") for name in ("turned.csv", "bare.data"))
    assert one["changes"].any() and one["changes"].equals(other["changes"])


def test_a_run_says_how_it_read_a_percentage_and_reads_the_facts_alike(cli):
    used = [f"{k}.5%" for k in range(1, 99)]
    pd.DataFrame({"used": used, "cards": range(98)}).to_csv("used.csv", index=False)
    Path("one.csv").write_text("used,cards\n0.7%,3")
    Path("rule.py").write_text("model = lambda rows: rows['used'] < 0.5")
    command = "explain --model rule.py:model --data used.csv --facts one.csv --target True"
    _, out, errors = cli(f"{command} --format json")
    assert "'1.5%' is 0.015" in errors and json.loads(out)[0]["status"] == "already"
    _, out, _ = cli(f"{command} --format json --percent number")
    assert json.loads(out)[0]["fact"]["values"]["used"] == 0.7


def test_the_audit_of_a_file_is_that_of_its_batch(cli):
    rows = customers(120, 3).assign(branch=["007", "012", "=1+1"] * 40, size=range(120))
    rows.astype({"age": object}).assign(age=[*rows["age"][:-1], "old"]).to_csv(
        "many.csv", index=False
    )
    Path("policy.toml").write_text("max_changes = 1\nfeatures.income.max_change = 9000")
    command = "audit --model lender.py:model --data saved --facts many.csv --policy policy.toml"
    command += " --target 1 --by branch --by size --out a.json --out a.html --people people.csv"
    code, out, errors = cli(command)
    assert code == 3 and "Left out row 121" in errors and "branch: 007" in out
    explainer = cf.Explainer.load("saved", chance).with_policy("policy.toml")
    batch = explainer.explain_many(rows[:-1].set_axis(range(2, 121)), 1)
    audit = batch.audit([rows[name][:-1].set_axis(range(2, 121)) for name in ("branch", "size")])
    written, expected = json.loads(Path("a.json").read_text()), json.loads(audit.to_json())
    assert (
        written.pop("bad_rows") == 1 and written.pop("text") and written.items() <= expected.items()
    )
    people = pd.read_csv("people.csv")
    assert people["customer_id"].tolist() == [f"c{row - 2:04}" for row in audit.people["fact"]]
    assert "'=1+1" in set(people["branch"])
    assert {Path(name).stat().st_mode & 0o777 for name in ("people.csv", "a.json")} == {0o600}
    assert "Did you mean 'branch'" in cli(f"{command} --by brunch")[2]


def test_the_file_of_people_has_no_name_until_it_is_whole(tmp_path):
    with write_privately(tmp_path / "people.csv") as file:
        file.write(b"someone")
        assert not any(tmp_path.iterdir())
    assert (tmp_path / "people.csv").read_bytes() == b"someone"


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
def test_a_killed_audit_leaves_no_file_of_people(cli, monkeypatch, name):
    rows = customers(20, 3)
    rows.loc[19, "customer_id"] = "last"
    rows.to_csv("some.csv", index=False)
    (folder := Path(name)).mkdir()
    monkeypatch.setenv("SIGNAL", str(number := int(signal.Signals[name])))
    monkeypatch.setenv("TMPDIR", str(folder.absolute()))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    command = "audit --model lender.py:killed --data saved --facts some.csv --target 1 --people"
    arguments = [sys.executable, "-m", "counterfoil", *command.split(), folder / "people.csv"]
    assert subprocess.run(arguments, check=False).returncode == -number
    assert not any(folder.iterdir())


def test_recheck_refuses_another_file(cli):
    assert (
        "is not what" in cli("recheck --model lender.py:model --data saved --results facts.csv")[2]
    )


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_recheck_gives_spoilt_results_a_verdict_or_an_error(cli, ending):
    cli(f"{EXPLAIN} --out foils.{ending}")
    whole = b"".join((path := Path(f"foils.{ending}")).read_bytes().splitlines(True)[:3])
    explainer = cf.Explainer.load("saved", chance).with_policy({"rules": ["job_years <= age"]})
    spoilt = damaged(whole)
    if ending == "jsonl":
        first = next(d for d in map(json.loads, whole.splitlines()) if d["foils"])
        spoilt |= altered(first).map(lambda document: json.dumps(document).encode())

    @given(spoilt)
    def check(content):
        path.write_bytes(content)
        with suppress(cf.CounterfoilError):
            for part in recheck(explainer, path):
                assert set(part["status"]) <= {"holds", "lost", "error"}

    check()


def test_init_drafts_a_policy_that_explain_takes(cli):
    assert cli("init --data sample.csv --out policy.toml")[0] == 0
    assert "exists" in cli("init --data sample.csv --out policy.toml")[2]
    assert "found" in cli(f"{EXPLAIN} --data sample.csv --policy policy.toml")[2]


def test_init_asks_the_model_for_its_features_and_outcomes(cli):
    rows = make_loans(300)
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["school_years"]), (StandardScaler(), ["debt"])),
        LogisticRegression(),
    ).fit(rows[["school_years", "debt"]], is_approved(rows))
    joblib.dump(model, "m.joblib")
    draft = cli("init sample.csv --model m.joblib --allow-pickle")[1]
    kinds = {name: keys["kind"] for name, keys in tomllib.loads(draft)["features"].items()}
    assert kinds == {"school_years": "category", "debt": "number"}
    assert 'Which of ["approved", "refused"] do people want?' in draft
    approved, refused = draft.split('# To get "approved":')[1].split('# To get "refused":')
    assert '"debt down"' in approved and '"school_years -> 8"' in refused and "debt up" not in draft
    assert '# favourable = "?"' in draft and draft.count("favourable =") == 1
    assert "would be replaced" in cli("init sample.csv --out sample.csv --force")[2]


def test_help_loads_nothing_heavy():
    code = "import sys, counterfoil.cli; print({'numpy', 'pandas', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
