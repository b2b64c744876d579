import os
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime

import httpx
import pytest
from attesting import BOOTS, CANARY, DAY, MadeUpVm, revocation_list, start_up, wiretap
from serving import running
from typer.testing import CliRunner

from counterfoil import CounterfoilError
from counterfoil.cli import app
from counterfoil.trust import Client, TrustFile

COMMAND = [sys.executable, "-m", "counterfoil"]


def run(*arguments, **options):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)


@contextmanager
def started(folder, *arguments):
    """Its home, its temporary files and its log are all in `folder`. Gives its address."""
    places = dict.fromkeys(("HOME", "TMPDIR", "JOBLIB_TEMP_FOLDER"), str(folder))
    with (
        (folder / f"{arguments[0]}.log").open("w+") as log,
        subprocess.Popen(
            [*COMMAND, *map(str, arguments), "--port=0"],
            cwd=folder,
            env=os.environ | places | {"COUNTERFOIL_TOKEN": "a-token-for-the-test"},
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        try:
            for line in process.stdout:
                print(line, file=log, flush=True)
                if line.startswith("Ready at"):
                    break
            else:
                log.seek(0)
                pytest.fail(log.read())
            yield httpx.URL(line.split()[2])
        finally:
            process.terminate()
            log.write(process.stdout.read())


def test_a_canary_shows_nowhere_between_enrolment_and_the_page(
    files, machine, tcti, tpm, fact, tmp_path
):
    start_up(tpm, BOOTS["unified image"])
    trust, sealed = tmp_path / "trust.json", tmp_path / "sealed"
    attest, consent = ["--attest=tpm", f"--tcti={tcti}"], "--allow-simulator"
    enrol = [*COMMAND, "trust", "enrol", *attest, *files.options, f"--ca={machine.authorities}"]
    subprocess.run([*enrol, f"--out={trust}", consent], check=True)
    sealing = run(
        "trust", "seal", "--data", files.data, "--trust", trust, "--out", sealed, attest[1]
    )
    assert "no hardware protection" in sealing.output
    options = [*files.options, f"--data={sealed}"]
    subprocess.run([*COMMAND, "trust", "measure", *options, f"--trust={trust}"], check=True)

    record = fact.to_dict("records")[0]
    with (
        started(tmp_path, "serve", *attest, *options, "--allow-pickle", "--workers=1") as service,
        wiretap(service.port) as (url, wire),
        started(tmp_path, "connect", url, "--trust", trust, consent) as page,
    ):
        for debt, status in ((CANARY, 200), (f"about {CANARY}", 422)):
            question = {"fact": record | {"debt": debt}}
            reply = httpx.post(page.join("/v1/explain"), json=question, trust_env=False, timeout=30)
            assert reply.status_code == status
            assert str(CANARY) in reply.text

    assert wire.count(b"POST /v1/encrypted") == 2
    for content in [wire, *(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())]:
        assert str(CANARY).encode() not in content
    for log in ("serve.log", "connect.log"):
        assert "no hardware protection" in (tmp_path / log).read_text()


def test_the_commands_in_a_made_up_vm(files, fact, tmp_path, monkeypatch):
    vm, trust, answers = MadeUpVm(tmp_path, monkeypatch), tmp_path / "trust.json", []
    options = [*files.options, "--attest=snp", f"--tsm={vm.folder}"]

    def ask(app, listener, ready):
        with running(app) as http, Client(str(http.base_url), trust) as client:
            answers.append(client.explain(fact))

    monkeypatch.setattr("counterfoil.service.server.run", ask)
    monkeypatch.setattr("counterfoil.trust.attester.leave_nothing_on_disk", lambda: None)
    (crl := tmp_path / "amd.crl").write_bytes(revocation_list(vm.chain[2].subject, vm.keys[2]))
    told = run("trust", "enrol", *options, "--ca", vm.root, "--crl", crl, "--out", trust).output
    assert all(words in told for words in ("shielded", "This list was checked", "expires on"))
    assert 89 * DAY < TrustFile.read(trust).expires - datetime.now(UTC) <= 90 * DAY
    run("serve", *options, "--allow-pickle", "--port=0", "--workers=0")
    assert answers[-1].found


def test_the_policy_cannot_be_edited(files, tcti):
    serve = ["serve", *files.options, f"--tcti={tcti}", "--port=0"]
    with pytest.raises(CounterfoilError, match="cannot be edited"):
        run(*serve, "--attest=tpm", env={"COUNTERFOIL_ADMIN_TOKEN": "a-token-for-the-test"})
    with pytest.raises(CounterfoilError, match="Without --attest"):
        run(*serve)


def test_the_demonstration(connect_tpm):
    done = subprocess.run([*COMMAND, "trust", "demo"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Refused:") == 2
    assert "no hardware protection" in done.stdout
