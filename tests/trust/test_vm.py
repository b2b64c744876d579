"""The genuine samples test the verifiers, and a made-up VM tests the rest of the way."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from ssl import DER_cert_to_PEM_cert, PEM_cert_to_DER_cert
from types import SimpleNamespace

import pytest
from attesting import MadeUpVm, genuine_file, revocation_list
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from damage import altered, damaged
from hypothesis import given, settings
from hypothesis import strategies as st

from counterfoil.trust import TrustError, TrustFile, snp, tdx
from counterfoil.trust.attester import launch_in_vm
from counterfoil.trust.documents import ApprovedVm, Challenge, VmReport
from counterfoil.trust.enrolment import enrol_vm
from counterfoil.trust.notice import notice
from counterfoil.trust.tsm import Tsm
from counterfoil.trust.verification import VERIFIERS, check_vm_revocation, verify, verify_report

THEN = datetime(2025, 7, 1, tzinfo=UTC)
GOOD, ROOTS = {"snp": "milan", "tdx": "tdx_quote"}, {"snp": snp.ROOTS["Milan"], "tdx": tdx.ROOT}


def sample(kind, name):
    folder = genuine_file(kind)
    if kind == "tdx":
        statement, collateral = f"{name}.bin", (folder / f"{name}_collateral.json").read_text()
    else:
        chip = DER_cert_to_PEM_cert((folder / f"{name}_vcek.der").read_bytes())
        statement = f"{name}_report.bin"
        collateral = chip + (folder / "milan_ask_ark.pem").read_text()
    return VmReport(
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
        snp.verify(sample("snp", "milan_debug"), ROOTS["snp"], THEN)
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


@pytest.mark.parametrize(
    ("name", "product"),
    [("milan", "Milan"), ("milan_vlek", "Milan"), ("genoa", "Genoa"), ("turin", "Turin")],
)
def test_amds_roots_are_pinned_and_vouch_for_no_foreign_chip(vm, name, product):
    authorities = genuine_file(f"snp/{name}_ask_ark.pem")
    intermediate, root = x509.load_pem_x509_certificates(authorities.read_bytes())
    assert sha256(root.public_bytes(Encoding.DER)).digest() == snp.ROOTS[product]
    intermediate.verify_directly_issued_by(root)
    with pytest.raises(TrustError, match="no valid chain"):  # so past the check of the root
        enrol_vm(Tsm("snp", vm.folder, authorities))


def test_a_genuine_turin_chip(vm, monkeypatch):
    """There is no report from it, so all is checked but the report's own signature."""
    chip = DER_cert_to_PEM_cert(genuine_file("snp/turin_vcek.der").read_bytes())
    chain = vm.folder.parent / "chain.pem"
    chain.write_text(chip + genuine_file("snp/turin_ask_ark.pem").read_text())
    tsm, vm.edits = Tsm("snp", vm.folder, chain), {0x180: bytes(7) + b"\x09"}
    monkeypatch.setattr("counterfoil.trust.enrolment.datetime", SimpleNamespace(now=lambda _: THEN))
    with pytest.raises(TrustError, match="signature is not the chip's"):
        enrol_vm(tsm)
    monkeypatch.setattr(snp, "_check_signature", lambda raw, chip: None)
    approved = enrol_vm(tsm)
    assert approved.root == snp.ROOTS["Turin"]
    assert approved.machine.tcb == {"FMC": 0, "boot loader": 0, "TEE": 0, "SNP": 0, "microcode": 9}
    with pytest.raises(TrustError, match="pinned root"):
        verify_report(sample("snp", "milan"), approved, THEN)


@pytest.mark.parametrize(
    ("certified", "reported"),
    [({}, [2, 3, 0, 0, 0, 0, 4, 5]), ({9: 1}, [1, 2, 3, 4, 0, 0, 0, 5])],
    ids=["Milan and Genoa", "Turin"],
)
def test_each_layout_of_the_tcb(tmp_path, monkeypatch, certified, reported):
    vm = MadeUpVm(tmp_path, monkeypatch, certified | {1: 2, 2: 3, 3: 4, 8: 5})
    tsm, vm.edits = Tsm("snp", vm.folder), {0x180: bytes(reported)}
    expected = {"boot loader": 2, "TEE": 3, "SNP": 4, "microcode": 5}
    assert enrol_vm(tsm, vm.root).machine.tcb == expected | ({"FMC": 1} if certified else {})
    for at in (at for at, version in enumerate(reported) if version):
        vm.edits = {0x180: bytes(reported), 0x180 + at: b"\x09"}
        with pytest.raises(TrustError, match="chip's certificate"):
            enrol_vm(tsm, vm.root)


def test_a_host_that_supplies_a_vlek(vm, tmp_path):
    vm.edits, vm.GUIDS = {0x48: b"\4"}, (vm.VLEK, *vm.GUIDS[1:])
    approved = enrol_vm(Tsm("snp", vm.folder), vm.root)
    vm.GUIDS = (vm.VLEK,)  # as on AWS
    with pytest.raises(TrustError, match="supplies a VLEK, but not AMD's"):
        enrol_vm(Tsm("snp", vm.folder), vm.root)
    authorities = tmp_path / "cert_chain.pem"
    authorities.write_bytes(b"".join(one.public_bytes(Encoding.PEM) for one in vm.chain[1:]))
    assert enrol_vm(Tsm("snp", vm.folder, authorities), vm.root) == approved
    vm.GUIDS, vm.chain = (MadeUpVm.GUIDS[0], vm.VLEK), [vm.chain[1], vm.chain[0]]  # both kinds
    assert enrol_vm(Tsm("snp", vm.folder, authorities), vm.root) == approved


def test_amds_revocation_list(vm, manifest, files):
    tsm, nonce, root = Tsm("snp", vm.folder), bytes(32), vm.chain[2].subject
    clean, revoking = (revocation_list(root, vm.keys[2], [serial]) for serial in (1, 2))
    trust = TrustFile.issue(manifest, enrol_vm(tsm, vm.root, revocation_lists=[clean]), 1, [clean])
    evidence = launch_in_vm(manifest, files.data, tsm).attester.evidence(Challenge(nonce=nonce))
    assert verify(evidence, nonce, trust) == evidence.key
    assert "not the key of this chip" in str(notice(trust))
    assert "includes the operating system was not checked" in str(notice(trust))
    with pytest.raises(TrustError, match="authority of the chip is revoked"):
        enrol_vm(tsm, vm.root, revocation_lists=[revoking])
    with pytest.raises(TrustError, match="authority of the chip is revoked"):
        verify(evidence, nonce, changed(trust, revocation_lists=[revoking]))
    with pytest.raises(TrustError, match="not signed by an authority"):
        check_vm_revocation(sample("snp", "milan"), [clean])


@pytest.mark.parametrize("name", ["pck_crl", "root_ca_crl"])
def test_intels_revocation_lists_are_checked_as_the_notice_says(name):
    report = sample("tdx", "tdx_quote")
    collateral = json.loads(report.collateral)
    forged = collateral[name][:-2] + f"{int(collateral[name][-2:], 16) ^ 1:02x}"
    for content in (forged, ""):
        spoilt = changed(report, collateral=json.dumps(collateral | {name: content}).encode())
        with pytest.raises(TrustError, match="not verify"):
            tdx.verify(spoilt, tdx.ROOT, THEN)
    with pytest.raises(TrustError, match="in the collateral"):
        check_vm_revocation(report, [bytes.fromhex(collateral[name])])


def test_a_tdx_machine_that_measured_no_kernel_is_only_partly_checked(manifest):
    machine, _ = tdx.verify(sample("tdx", "tdx_quote"), tdx.ROOT, THEN)
    for zeros, title in (({}, "Checked"), ({"rt_mr2": bytes(48)}, "Only partly checked")):
        state = changed(machine, measurements=machine.measurements | zeros)
        told = notice(
            TrustFile.issue(manifest, ApprovedVm(kind="tdx", root=tdx.ROOT, machine=state), 1)
        )
        assert told.title.startswith(title)
        assert "Intel's current lists" in str(told)


def test_a_tdx_quote_is_collected_with_its_collateral(vm):
    genuine = sample("tdx", "tdx_quote")
    vm.provider, vm.report = b"tdx_guest\n", lambda: genuine.statement
    collateral = genuine_file("tdx/tdx_quote_collateral.json")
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
