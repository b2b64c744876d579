"""Checks a TPM's quote with `cryptography` alone."""

from io import BytesIO

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import load_der_public_key

from counterfoil.trust import binding
from counterfoil.trust.documents import ApprovedTpm, Quote, TrustError

_QUOTE_BY_A_TPM = bytes.fromhex("ff544347 8018")  # TPM_GENERATED_VALUE, TPM_ST_ATTEST_QUOTE
_ONE_SHA256_BANK = bytes.fromhex("00000001 000b")
_CLOCK_AND_FIRMWARE_BYTES = 25


def verify(quote: Quote, approved: ApprovedTpm) -> tuple[bytes, bytes]:
    """The nonce and the value of the service's PCR, as the approved TPM has signed them."""
    if quote.signer != approved.signer:
        raise TrustError("The quote comes from an unknown TPM, not the one that was enrolled.")
    nonce, selection, digest = _parse(quote.statement)
    _check_signature(quote)
    binding.refuse_resettable([*selection, *approved.selection])
    if selection != approved.selection:
        raise TrustError(f"The quote covers PCRs {selection}, not {approved.selection}.")
    if sorted(quote.pcrs) != selection or binding.pcr_digest(quote.pcrs) != digest:
        raise TrustError("The stated PCR values are not those that the TPM signed.")
    if changed := [pcr for pcr, value in approved.boot.items() if quote.pcrs[pcr] != value]:
        raise TrustError(f"The machine did not boot as approved: PCRs {changed} differ.")
    return nonce, quote.pcrs[approved.pcr]


def _check_signature(quote: Quote) -> None:
    try:
        key = load_der_public_key(quote.signer)
        if not isinstance(key, ec.EllipticCurvePublicKey):
            raise InvalidSignature
        key.verify(quote.signature, quote.statement, ec.ECDSA(SHA256()))
    except (InvalidSignature, UnsupportedAlgorithm, ValueError):
        raise TrustError("The quote's signature is not the enrolled TPM's.") from None


def _parse(statement: bytes) -> tuple[bytes, list[int], bytes]:
    """TPMS_ATTEST: the qualifying data, the PCRs and their digest."""
    stream = BytesIO(statement)

    def take(count: int) -> bytes:
        if len(part := stream.read(count)) < count:
            raise TrustError("The quote is truncated.")
        return part

    def sized(width: int = 2) -> bytes:
        return take(int.from_bytes(take(width)))

    if take(len(_QUOTE_BY_A_TPM)) != _QUOTE_BY_A_TPM:
        raise TrustError("The evidence is not a TPM's quote.")
    _signer, nonce, _clock = sized(), sized(), take(_CLOCK_AND_FIRMWARE_BYTES)
    if take(len(_ONE_SHA256_BANK)) != _ONE_SHA256_BANK:
        raise TrustError("The quote does not cover exactly the SHA-256 bank.")
    bits, digest = int.from_bytes(sized(1), "little"), sized()
    return nonce, [pcr for pcr in range(bits.bit_length()) if bits >> pcr & 1], digest
