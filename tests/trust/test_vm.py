"""The genuine samples test the verifiers, and a made-up VM tests the rest of the way."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from ssl import DER_cert_to_PEM_cert, PEM_cert_to_DER_cert

import pytest
from attesting import MadeUpVm
from damage import altered, damaged
from hypothesis import given, settings
from hypothesis import strategies as st
from support import need

from counterfoil.trust import TrustError, TrustFile, snp, tdx
from counterfoil.trust.attester import launch_in_vm
from counterfoil.trust.documents import ApprovedVm, Challenge, Report
from counterfoil.trust.enrolment import enrol_vm
from counterfoil.trust.tsm import Tsm
from counterfoil.trust.verification import VERIFIERS, verify, verify_report

SAMPLES = Path(__file__).parents[3] / "shared" / "attestation"
THEN = datetime(2025, 7, 1, tzinfo=UTC)
GOOD, ROOTS = {"snp": "milan", "tdx": "tdx_quote"}, {"snp": snp.ROOT, "tdx": tdx.ROOT}


def sample(kind, name):
    need((folder := SAMPLES / kind).is_dir(), "needs ../shared/attestation")
    if kind == "tdx":
        statement, collateral = f"{name}.bin", (folder / f"{name}_collateral.json").read_text()
    else:
        chip = DER_cert_to_PEM_cert((folder / f"{name}_vcek.der").read_bytes())
        statement = f"{name}_report.bin"
        collateral = chip + (folder / "milan_ask_ark.pem").read_text()
    return Report(
        kind=kind, statement=(folder / statement).read_bytes(), collateral=collateral.encode()
    )


def changed(document, **changes):
    return document.model_copy(update=changes)


@pytest.fixture(params=GOOD)
def genuine(request):
    report, root = sample(request.param, GOOD[request.param]), ROOTS[request.param]
    machine, _ = VERIFIERS[report.kind](report, root, THEN)
    return report, ApprovedVm(kind=report.kind, root=root, machine=machine)


@pytest.fixture
def vm(tmp_path, monkeypatch):
    return MadeUpVm(tmp_path, monkeypatch)


def test_good_samples_are_accepted(genuine):
    report, approved = genuine
    name, measurement, data = {
        "snp": ("launch", "7a1e5c266c0108db", "d447b55d197491bf"),
        "tdx": ("mr_td", "91eb2b44d141d4ec", "9a9d48e7f6799642"),
    }[report.kind]
    assert verify_report(report, approved, THEN).hex().startswith(data)
    assert approved.machine.measurements[name].hex().startswith(measurement)
    if report.kind == "snp":
        assert list(approved.machine.tcb.values()) == [3, 0, 8, 115]


def test_bad_samples_are_refused():
    with pytest.raises(TrustError, match="debugging on"):
        snp.verify(sample("snp", "milan_debug"), snp.ROOT, THEN)
    then = datetime.fromtimestamp(1_771_498_731, UTC)
    with pytest.raises(TrustError, match="TCB level"):
        tdx.verify(sample("tdx", "tdx_quote_outdated"), tdx.ROOT, then)


def test_each_check_of_a_genuine_report(genuine):
    report, approved = genuine
    raw, machine = report.statement, approved.machine

    def refused(cause, report=report, approved=approved, now=THEN):
        with pytest.raises(TrustError, match=cause):
            verify_report(report, approved, now)

    refused("pinned root", approved=changed(approved, root=bytes(32)))
    refused("(?i)not valid|expired", now=THEN.replace(year=2031))
    refused("not valid|not verify", now=THEN.replace(year=2021))
    refused("truncated", changed(report, statement=raw[:700]))
    refused("chain|not verify", changed(report, collateral=b""))
    refused("(?i)signature", changed(report, statement=raw[:200] + b"?" + raw[201:]))
    for name in machine.measurements:
        other = changed(machine, measurements=machine.measurements | {name: b"other"})
        refused(name, approved=changed(approved, machine=other))
    for name, version in machine.tcb.items():
        newer = changed(machine, tcb=machine.tcb | {name: version + 1})
        refused("too old", approved=changed(approved, machine=newer))
    if report.kind == "tdx":
        refused("debugging on", changed(report, statement=raw[:168] + b"\1" + raw[169:]))
    else:
        other_chip = sample("snp", "milan_debug").collateral
        refused("signature", changed(report, collateral=other_chip))


def test_the_whole_way_in_a_vm(vm, manifest, files):
    tsm, nonce = Tsm("snp", vm.folder), b"n" * 32
    with pytest.raises(TrustError, match="pinned root"):
        enrol_vm(tsm)
    trust = TrustFile(manifest=manifest, platform=enrol_vm(tsm, vm.root))
    assert TrustFile.parse(trust.dump(), "It") == trust
    attester = launch_in_vm(manifest, files.data, tsm).attester
    evidence = attester.evidence(Challenge(nonce=nonce))
    assert verify(evidence, nonce, trust) == attester.public_key
    assert not list(vm.folder.iterdir())
    with pytest.raises(TrustError, match="replayed"):
        verify(evidence, bytes(32), trust)
    with pytest.raises(TrustError, match="swapped"):
        verify(changed(evidence, key=b"k" * 32), nonce, trust)
    with pytest.raises(TrustError, match="from tdx, not from snp"):
        verify(changed(evidence, proof=changed(evidence.proof, kind="tdx")), nonce, trust)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"edits": {0x0A: b"\4"}}, "migration"),
        ({"edits": {0x30: b"\1"}}, "VMPL"),
        ({"edits": {0x187: b"\6"}}, "chip's certificate"),
        ({"edits": {0x50: bytes(64)}}, "replayed"),
        ({"step": 2}, "Another program"),
        ({"provider": b"tdx_guest\n"}, "come from tdx_guest"),
        ({"table": bytes}, "no certificates"),
    ],
)
def test_a_faulty_vm_is_refused(vm, fault, cause):
    vars(vm).update(fault)
    with pytest.raises(TrustError, match=cause):
        enrol_vm(Tsm("snp", vm.folder), vm.root)


def test_a_tdx_quote_is_collected_with_its_collateral(vm):
    genuine = sample("tdx", "tdx_quote")
    vm.provider, vm.report = b"tdx_guest\n", lambda: genuine.statement
    collateral = SAMPLES / "tdx" / "tdx_quote_collateral.json"
    assert Tsm("tdx", vm.folder, collateral).report(bytes(64)) == genuine
    with pytest.raises(TrustError, match="--collateral"):
        Tsm("tdx", vm.folder).report(bytes(64))


def test_an_ordinary_machine_gets_advice(tmp_path):
    with pytest.raises(TrustError, match="confidential VM"):
        Tsm("snp", tmp_path / "absent").report(bytes(64))


def test_a_damaged_report_is_refused_or_says_the_same(genuine):
    report, approved = genuine
    data = verify_report(report, approved, THEN)

    @settings(max_examples=150)
    @given(
        st.fixed_dictionaries({"statement": damaged(report.statement) | st.binary()})
        | st.fixed_dictionaries({"collateral": damaged(report.collateral) | st.binary()})
        | st.fixed_dictionaries({"collateral": damaged_collateral(report)})
    )
    def check(changes):
        with suppress(TrustError):
            assert verify_report(changed(report, **changes), approved, THEN) == data

    check()


def damaged_collateral(report):
    """Below the outer format, which would refuse most damage by itself."""
    if report.kind == "tdx":
        return altered(json.loads(report.collateral)).map(lambda d: json.dumps(d).encode())
    chip, end, rest = report.collateral.decode().partition("-----END CERTIFICATE-----")
    certificates = damaged(PEM_cert_to_DER_cert(chip + end)).map(DER_cert_to_PEM_cert)
    return certificates.map(lambda spoilt: (spoilt + rest).encode())


def test_a_damaged_table_of_certificates(vm):
    approved = enrol_vm(Tsm("snp", vm.folder), vm.root)

    @given(damaged(vm.table()))
    def check(table):
        vm.table = lambda: table
        with suppress(TrustError):
            assert enrol_vm(Tsm("snp", vm.folder), vm.root) == approved

    check()
