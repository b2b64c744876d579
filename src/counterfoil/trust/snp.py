"""Checks an AMD SEV-SNP report. The offsets are from AMD's "SEV Secure Nested Paging Firmware ABI".

A chain is the signing key's certificate, AMD's intermediate and AMD's root (ARK). The key is the
chip's own (VCEK, under the ASK) or one that AMD has issued to a cloud provider (VLEK, under the
ASVK). Both are checked alike.
"""

import warnings
from datetime import datetime

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature
from cryptography.hazmat.primitives.hashes import SHA256, SHA384
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.utils import CryptographyDeprecationWarning

from counterfoil.trust.documents import Machine, TrustError, VmReport

ROOTS = {  # the SHA-256 digest of each ARK in DER
    "Milan": bytes.fromhex("69d063b45344d26a2e94e1f4210de49ef555308287d4c174445c95639a540bcd"),
    "Genoa": bytes.fromhex("4c6598d19c18719c5dfd4a7d335f674e5bfe1d8f800cea2cf270c10d103db2f1"),
    "Turin": bytes.fromhex("1f084161a44bb6d93778a904877d4819cafa5d05ef4193b2ded9dd9c73dd3f6a"),
}
_SIZE, _SIGNED, _SCALAR = 0x4A0, 0x2A0, 72
_POLICY, _VMPL = slice(0x08, 0x10), slice(0x30, 0x34)
_DATA, _MEASUREMENT, _HOST_DATA = slice(0x50, 0x90), slice(0x90, 0xC0), slice(0xC0, 0xE0)
_MIGRATION, _DEBUG = 1 << 18, 1 << 19
_KEY_INFO, _REPORTED_TCB = slice(0x48, 0x49), slice(0x180, 0x188)
_SIGNING_KEY, _VLEK = 0b11100, 0b00100
# Each part of the TCB: its extension in the certificate, and its byte in the report.
_TCB_EXTENSIONS = {
    name: f"1.3.6.1.4.1.3704.1.3.{number}"
    for name, number in {"FMC": 9, "boot loader": 1, "TEE": 2, "SNP": 3, "microcode": 8}.items()
}
_MILAN_AND_GENOA = {"boot loader": 0, "TEE": 1, "SNP": 6, "microcode": 7}
_TURIN = {"FMC": 0, "boot loader": 1, "TEE": 2, "SNP": 3, "microcode": 7}
_NO_CHAIN = "The certificates are no valid chain of VCEK, ASK and ARK, or of VLEK, ASVK and ARK."


def verify(report: VmReport, root: bytes, now: datetime) -> tuple[Machine, bytes]:
    """The machine and the bound data of a genuine report."""
    raw = report.statement
    if len(raw) != _SIZE:
        raise TrustError(f"The report is truncated or padded: {len(raw)} bytes, not {_SIZE}.")
    chip = _chip_certificate(report.collateral, root, now)
    _check_signature(raw, chip)
    tcb = _tcb(raw, chip)
    policy = int.from_bytes(raw[_POLICY], "little")
    if policy & _DEBUG:
        raise TrustError("The VM has debugging on, so its host can read its memory.")
    if policy & _MIGRATION:
        raise TrustError("The VM allows a migration agent, which can export its memory.")
    if any(raw[_VMPL]):
        raise TrustError("The report was not requested at the VM's highest privilege, VMPL 0.")
    measurements = {"launch": raw[_MEASUREMENT], "host data": raw[_HOST_DATA]}
    return Machine(measurements=measurements, tcb=tcb), raw[_DATA]


def is_signed_by_vlek(statement: bytes) -> bool:
    """What a report claims, which tells whose certificate to send with it."""
    return int.from_bytes(statement[_KEY_INFO]) & _SIGNING_KEY == _VLEK


def chain(report: VmReport) -> list[bytes]:
    """The certificates that come with a report, in DER and unchecked."""
    return [one.public_bytes(Encoding.DER) for one in _load(report.collateral)]


def _load(pem: bytes) -> list[x509.Certificate]:
    try:
        with warnings.catch_warnings():  # AMD gives chips the serial number 0
            warnings.simplefilter("ignore", CryptographyDeprecationWarning)
            return x509.load_pem_x509_certificates(pem)
    except (ValueError, x509.InvalidVersion):
        raise TrustError(_NO_CHAIN) from None


def _chip_certificate(pem: bytes, root: bytes, now: datetime) -> x509.Certificate:
    """Link by link, as the library's path builder refuses AMD's RSA-PSS."""
    try:
        chip, intermediate, top = links = _load(pem)
        if top.fingerprint(SHA256()) != root:
            raise TrustError("The report's certificates do not lead to the pinned root.")
        intermediate.verify_directly_issued_by(top)
        chip.verify_directly_issued_by(intermediate)
    except (ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm):
        raise TrustError(_NO_CHAIN) from None
    if not all(one.not_valid_before_utc <= now <= one.not_valid_after_utc for one in links):
        raise TrustError(f"A certificate of the chain is not valid on {now:%Y-%m-%d}.")
    return chip


def _check_signature(raw: bytes, chip: x509.Certificate) -> None:
    r, s = (int.from_bytes(raw[at : at + _SCALAR], "little") for at in (_SIGNED, _SIGNED + _SCALAR))
    try:
        if not isinstance(key := chip.public_key(), ec.EllipticCurvePublicKey):
            raise InvalidSignature
        key.verify(encode_dss_signature(r, s), raw[:_SIGNED], ec.ECDSA(SHA384()))
    except InvalidSignature:
        raise TrustError("The report's signature is not the chip's.") from None


def _tcb(raw: bytes, chip: x509.Certificate) -> dict[str, int]:
    """AMD must vouch for it, or the key of old firmware could claim to be new."""
    certified = {
        extension.oid.dotted_string: int.from_bytes(extension.value.value[2:])  # a DER integer
        for extension in chip.extensions
        if isinstance(extension.value, x509.UnrecognizedExtension)
    }
    # The certificate decides the layout, as AMD has signed it. Only from Turin on is there an FMC.
    layout = _TURIN if _TCB_EXTENSIONS["FMC"] in certified else _MILAN_AND_GENOA
    tcb = {name: raw[_REPORTED_TCB][at] for name, at in layout.items()}
    if any(certified.get(_TCB_EXTENSIONS[name]) != version for name, version in tcb.items()):
        raise TrustError("The report's TCB is not the one in the chip's certificate.")
    return tcb
