"""`format-1/` has what release 0.1.0 wrote, and the state of the simulated TPM that it enrolled.

It ran `trust enrol` and `trust seal` with their defaults, after the made-up boot under GRUB.
"""

import json
import shutil
from hashlib import sha256
from pathlib import Path

import pytest
from attesting import BOOTS, start_up
from typer.testing import CliRunner

import counterfoil as cf
from counterfoil.cli import app
from counterfoil.trust import TrustError, TrustFile
from counterfoil.trust.attester import launch_on_tpm
from counterfoil.trust.documents import Challenge
from counterfoil.trust.notice import notice
from counterfoil.trust.simulator import Simulator
from counterfoil.trust.verification import check_tpm_revocation, verify

FIRST = Path(__file__).parent / "format-1"
SEALED, TRUST = FIRST / "explainer.sealed", FIRST / "trust.json"


def decide(rows):
    return (rows["income"] - rows["debt"] > 20).to_numpy()


@pytest.fixture(scope="module")
def first_machine(tmp_path_factory, connect_tpm):
    machine = Simulator(folder := tmp_path_factory.mktemp("first"))
    shutil.copy(FIRST / "tpm2-00.permall", folder / "state")
    return machine


def test_the_first_format_verifies_and_unseals(first_machine, connect_tpm):
    trust, nonce = TrustFile.read(TRUST), bytes(32)
    with first_machine.boot() as tcti:
        start_up(tpm := connect_tpm(tcti), BOOTS["grub"])
        launch = launch_on_tpm(trust.manifest, SEALED, tpm)
        evidence = launch.attester.evidence(Challenge(nonce=nonce, pcrs=trust.platform.selection))
    assert verify(evidence, nonce, trust) == launch.attester.public_key
    with launch.data() as saved:
        assert list(cf.Explainer.load(saved, decide).features) == ["income", "debt"]


def test_the_first_formats_notice_names_its_gaps():
    trust = TrustFile.read(TRUST)
    on_a_chip = trust.platform.model_copy(update={"simulator": False})
    told = str(notice(trust.model_copy(update={"platform": on_a_chip})))
    assert told.startswith("Only partly checked")
    for gap in ("start-up was only partly", "not checked whether the chip's maker", "no end date"):
        assert gap in told
    with pytest.raises(TrustError, match="lacks the TPM's certificates"):
        check_tpm_revocation(trust.platform, [b"any list"])


def test_a_sealed_file_moves_to_a_new_release(first_machine, connect_tpm, files, tmp_path):
    trust, resealed = tmp_path / "trust.json", tmp_path / "resealed"

    def run(*arguments):
        arguments = ["trust", *map(str, arguments), f"--tcti={tcti}", f"--data={SEALED}"]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    with first_machine.boot() as tcti:
        start_up(connect_tpm(tcti), BOOTS["grub"])
        hardware = "--attest=tpm", "--ca", FIRST / "maker.pem", "--allow-simulator"
        run("enrol", *hardware, "--model", files.model, "--out", trust)
        seal = "seal", "--trust", trust, "--out", resealed
        with pytest.raises(cf.CounterfoilError, match="--sealed-for"):
            run(*seal)
        assert "Reboot" in run(*seal, "--sealed-for", TRUST).output
    with first_machine.boot() as tcti:
        start_up(tpm := connect_tpm(tcti), BOOTS["grub"])
        content = launch_on_tpm(TrustFile.read(trust).manifest, resealed, tpm).unsealed
    assert sha256(content).digest() == TrustFile.read(TRUST).manifest.explainer


@pytest.mark.parametrize("end", [None, "2030-01-01T00:00:00", "soon"])
def test_the_second_format_needs_an_end_date(end):
    content = json.loads(TRUST.read_text()) | {"format": 2, "expires": end}
    with pytest.raises(TrustError, match=r"malformed.*expires"):
        TrustFile.parse(json.dumps(content).encode(), "It")
