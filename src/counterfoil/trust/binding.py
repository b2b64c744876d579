"""How the manifest and the key enter the evidence. The service and the client compute the same."""

from collections.abc import Iterable, Mapping
from hashlib import sha256

from counterfoil.trust.documents import FIRST_RESETTABLE, Manifest, TrustError

UNUSED = bytes(32)  # a PCR after a reboot


def key_event(key: bytes) -> bytes:
    return sha256(b"counterfoil key 1" + key).digest()


def history(*events: bytes) -> bytes:
    """A PCR's value after exactly these events."""
    value = UNUSED
    for event in events:
        value = sha256(value + event).digest()
    return value


def pcr_digest(values: Mapping[int, bytes]) -> bytes:
    return sha256(b"".join(values[pcr] for pcr in sorted(values))).digest()


def report_data(nonce: bytes, manifest: Manifest, key: bytes) -> bytes:
    """The 64 bytes that a confidential VM has signed."""
    return nonce + history(manifest.digest, key_event(key))


def refuse_resettable(pcrs: Iterable[int]) -> None:
    for pcr in pcrs:
        if pcr >= FIRST_RESETTABLE:
            raise TrustError(
                f"PCR {pcr} is resettable, so its history could be forged. "
                f"Only those below {FIRST_RESETTABLE} count."
            )
