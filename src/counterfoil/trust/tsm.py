"""Gets a confidential VM's report from Linux's configfs-tsm (6.7 and later)."""

import struct
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from ssl import DER_cert_to_PEM_cert
from typing import Literal
from uuid import UUID

from counterfoil.trust.documents import Report, TrustError, read_file

_PROVIDERS = {"tdx": b"tdx_guest", "snp": b"sev_guest"}
_ENTRY = struct.Struct("<16sII")  # of the host's table of certificates: GUID, offset, length
_VCEK_ASK_ARK = (
    UUID("63da758d-e664-4564-adc5-f4b93be8accd"),
    UUID("4ab7b379-bbac-4fe4-a02f-05aef327c782"),
    UUID("c0b406a4-a803-4952-9743-3fb6014cd0ae"),
)


@dataclass(frozen=True)
class Tsm:
    kind: Literal["tdx", "snp"]
    folder: Path
    collateral: Path | None = None  # read for each report, so that it can be renewed

    def report(self, data: bytes) -> Report:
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

    def _collect(self, entry: Path, data: bytes) -> Report:
        if (provider := (entry / "provider").read_bytes().strip()) != _PROVIDERS[self.kind]:
            raise TrustError(f"This VM's reports come from {provider.decode()}, not {self.kind}.")
        before = int((entry / "generation").read_bytes())
        (entry / "inblob").write_bytes(data)
        statement = (entry / "outblob").read_bytes()
        if self.collateral:
            collateral = read_file(self.collateral)
        else:
            collateral = _certificates((entry / "auxblob").read_bytes())
        if int((entry / "generation").read_bytes()) != before + 1:
            raise TrustError("Another program wrote to the request while the report was made.")
        return Report(kind=self.kind, statement=statement, collateral=collateral)


def _certificates(table: bytes) -> bytes:
    found = {}
    for guid, start, length in _ENTRY.iter_unpack(table[: len(table) - len(table) % _ENTRY.size]):
        if not any(guid):
            break
        found[UUID(bytes=guid)] = table[start : start + length]
    if not found.keys() >= set(_VCEK_ASK_ARK):
        raise TrustError(
            "The host supplies no certificates. Give VCEK, ASK and ARK in PEM: --collateral FILE."
        )
    return "".join(DER_cert_to_PEM_cert(found[guid]) for guid in _VCEK_ASK_ARK).encode()
