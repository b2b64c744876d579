"""Checks an AMD SEV-SNP report. The offsets are from AMD's "SEV Secure Nested Paging Firmware ABI".

The TCB's layout is that of Milan and Genoa.
"""

import warnings
from datetime import datetime

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature
from cryptography.hazmat.primitives.hashes import SHA256, SHA384
from cryptography.utils import CryptographyDeprecationWarning

from counterfoil.trust.documents import Machine, Report, TrustError

ROOT = bytes.fromhex("69d063b45344d26a2e94e1f4210de49ef555308287d4c174445c95639a540bcd")  # Milan
_SIZE, _SIGNED, _SCALAR = 0x4A0, 0x2A0, 72
_POLICY, _VMPL = slice(0x08, 0x10), slice(0x30, 0x34)
_DATA, _MEASUREMENT, _HOST_DATA = slice(0x50, 0x90), slice(0x90, 0xC0), slice(0xC0, 0xE0)
_MIGRATION, _DEBUG = 1 << 18, 1 << 19
# Each part's place in the report, and its number among the certificate's extensions.
_TCB = {"boot loader": (0x180, 1), "TEE": (0x181, 2), "SNP": (0x186, 3), "microcode": (0x187, 8)}
_TCB_EXTENSIONS = "1.3.6.1.4.1.3704.1.3"


def verify(report: Report, root: bytes, now: datetime) -> tuple[Machine, bytes]:
    """The machine and the bound data of a genuine report."""
    raw = report.statement
    if len(raw) != _SIZE:
        raise TrustError(f"The report is truncated or padded: {len(raw)} bytes, not {_SIZE}.")
    with warnings.catch_warnings():  # AMD gives chips the serial number 0
        warnings.simplefilter("ignore", CryptographyDeprecationWarning)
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


def _chip_certificate(pem: bytes, root: bytes, now: datetime) -> x509.Certificate:
    """Link by link, as the library's path builder refuses AMD's RSA-PSS."""
    try:
        chip, intermediate, top = chain = x509.load_pem_x509_certificates(pem)
        if top.fingerprint(SHA256()) != root:
            raise TrustError("The report's certificates do not lead to the pinned root.")
        intermediate.verify_directly_issued_by(top)
        chip.verify_directly_issued_by(intermediate)
    except (ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm, x509.InvalidVersion):
        raise TrustError("The certificates are no valid chain of VCEK, ASK and ARK.") from None
    if not all(one.not_valid_before_utc <= now <= one.not_valid_after_utc for one in chain):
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
    if any(certified.get(f"{_TCB_EXTENSIONS}.{number}") != raw[at] for at, number in _TCB.values()):
        raise TrustError("The report's TCB is not the one in the chip's certificate.")
    return {name: raw[at] for name, (at, _) in _TCB.items()}
