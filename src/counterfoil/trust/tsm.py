"""Gets a confidential VM's report from Linux's configfs-tsm (6.7 and later)."""

import struct
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from ssl import DER_cert_to_PEM_cert
from typing import Literal
from uuid import UUID

from counterfoil.trust import snp
from counterfoil.trust.documents import TrustError, VmReport, read_file

_PROVIDERS = {"tdx": b"tdx_guest", "snp": b"sev_guest"}
_ENTRY = struct.Struct("<16sII")  # of the host's table of certificates: GUID, offset, length
_VCEK = UUID("63da758d-e664-4564-adc5-f4b93be8accd")
_VLEK = UUID("a8074bc2-a25a-483e-aae6-39c045a0b8a1")
_INTERMEDIATE = UUID("4ab7b379-bbac-4fe4-a02f-05aef327c782")  # ASK or ASVK
_ROOT = UUID("c0b406a4-a803-4952-9743-3fb6014cd0ae")


@dataclass(frozen=True)
class Tsm:
    """The source of a confidential VM's reports, under `folder`."""

    kind: Literal["tdx", "snp"]
    folder: Path
    collateral: Path | None = None  # read for each report, so that it can be renewed

    def report(self, data: bytes) -> VmReport:
        """A fresh report that binds these 64 bytes, with what a client needs to verify it."""
        if self.kind == "tdx" and self.collateral is None:
            raise TrustError("TDX needs Intel's collateral for this platform: --collateral FILE.")
        entry = self.folder / f"counterfoil-{token_hex(8)}"
        try:
            entry.mkdir()
            try:
                return self._collect(entry, data)
            finally:
                entry.rmdir()
        except OSError as error:
            raise TrustError(
                f"Cannot get a report from {self.folder}: {error.strerror}. "
                "It takes a confidential VM with Linux 6.7 or later."
            ) from None

    def _collect(self, entry: Path, data: bytes) -> VmReport:
        if (provider := (entry / "provider").read_bytes().strip()) != _PROVIDERS[self.kind]:
            raise TrustError(f"This VM's reports come from {provider.decode()}, not {self.kind}.")
        before = int((entry / "generation").read_bytes())
        (entry / "inblob").write_bytes(data)
        statement = (entry / "outblob").read_bytes()
        collateral = read_file(self.collateral) if self.collateral else b""
        if self.kind == "snp" and (not collateral or collateral.count(b"BEGIN CERTIFICATE") == 2):
            collateral = _complete(collateral, statement, (entry / "auxblob").read_bytes())
        if int((entry / "generation").read_bytes()) != before + 1:
            raise TrustError("Another program wrote to the request while the report was made.")
        return VmReport(kind=self.kind, statement=statement, collateral=collateral)


def _complete(authorities: bytes, statement: bytes, table: bytes) -> bytes:
    """The chain in PEM: the host's VCEK or VLEK, then the given `authorities` or the host's."""
    found = _host_certificates(table)
    keys = (_VLEK, _VCEK) if snp.is_signed_by_vlek(statement) else (_VCEK, _VLEK)
    if (key := next((guid for guid in keys if guid in found), None)) is None:
        raise TrustError(
            "The host supplies no certificates for the signing key. "
            "Give VCEK, ASK and ARK in PEM: --collateral FILE."
        )
    if not authorities and not found.keys() >= {_INTERMEDIATE, _ROOT}:
        name, intermediate = ("VLEK", "ASVK") if key == _VLEK else ("VCEK", "ASK")
        raise TrustError(
            f"The host supplies a {name}, but not AMD's certificates above it. "
            f"Give {intermediate} and ARK in PEM: --collateral FILE."
        )
    return found[key] + (authorities or found[_INTERMEDIATE] + found[_ROOT])


def _host_certificates(table: bytes) -> dict[UUID, bytes]:
    found = {}
    for guid, start, length in _ENTRY.iter_unpack(table[: len(table) - len(table) % _ENTRY.size]):
        if not any(guid):
            break
        if (name := UUID(bytes=guid)) in (_VCEK, _VLEK, _INTERMEDIATE, _ROOT):
            found[name] = DER_cert_to_PEM_cert(table[start : start + length]).encode()
    return found
