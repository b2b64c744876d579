"""Checks a chain of certificates against its maker's revocation lists (CRLs). None is fetched."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

from asn1crypto.x509 import Certificate
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm

from counterfoil.trust import certificates
from counterfoil.trust.documents import TrustError, read_file


class RevocationList:
    """One list, whose signature is yet to be checked.

    Attributes:
        issuer: The common name of whoever claims to have signed it.
        issued: The day on which it was signed.
    """

    def __init__(self, der: bytes) -> None:
        try:
            self._list = x509.load_der_x509_crl(der)
            names = self._list.issuer.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
            self.issuer = str(names[0].value) if names else self._list.issuer.rfc4514_string()
        except (ValueError, x509.InvalidVersion):
            raise TrustError("A revocation list is malformed.") from None
        self.issued: date = self._list.last_update_utc.date()

    def __str__(self) -> str:
        return f"revocation list of {self.issuer!r} from {self.issued}"

    def is_current(self, now: datetime) -> bool:
        """Whether it has been issued, and its successor is not yet due."""
        return self._list.last_update_utc <= now <= (self._list.next_update_utc or now)

    def is_signed_by(self, certificate: bytes) -> bool:
        """Whether the key in this certificate has signed the list."""
        try:
            key: Any = certificates.public_key(certificate)
            return self._list.is_signature_valid(key)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            return False

    def names(self, certificate: bytes) -> bool:
        """Whether the list has this certificate's serial number."""
        try:
            serial = Certificate.load(certificate).serial_number
        except (ValueError, TypeError):
            raise TrustError("A certificate of the chip's chain is malformed.") from None
        return any(entry.serial_number == serial for entry in self._list)


def read(paths: Iterable[Path], now: datetime) -> list[bytes]:
    """The lists in these files, in DER.

    Raises:
        TrustError: If a file holds no list in DER or PEM, or one that is not current.
    """
    found = []
    for path in paths:
        content = read_file(path)
        try:
            encoded = certificates.from_pem(content, b"X509 CRL") or [content]
            lists = [RevocationList(der) for der in encoded]
        except (ValueError, TrustError):
            raise TrustError(f"{path} is no revocation list in strict DER or PEM.") from None
        for one in lists:
            if not one.is_current(now):
                raise TrustError(f"In {path}, the {one} is not current. Get the maker's latest.")
        found += encoded
    return found


def check(lists: Iterable[bytes], chain: Sequence[bytes]) -> None:
    """Refuse a chain, given from the chip to the root, if a list names one of its certificates.

    A list that no authority in the chain has signed is refused too, or people would be told of a
    check that did not happen. Its age does not matter here: what was revoked stays revoked.
    """
    for one in map(RevocationList, lists):
        covered = [subject for subject, issuer in pairwise(chain) if one.is_signed_by(issuer)]
        if not covered:
            raise TrustError(f"The {one} is not signed by an authority in this chip's chain.")
        if revoked := next(filter(one.names, covered), None):
            whose = "The chip's certificate" if revoked == chain[0] else "An authority of the chip"
            raise TrustError(f"{whose} is revoked: it is on the {one}.")
