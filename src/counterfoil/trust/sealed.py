"""A sealed file: one line that names the format, one of JSON, then AES-256-GCM ciphertext."""

from pathlib import Path

from counterfoil.trust.documents import Bytes32, Pcr, Stored, read_file

MAGIC = b"counterfoil sealed\n"


class Header(Stored):
    content: Bytes32  # the digest of the plain file, which stands in the manifest
    pcrs: list[Pcr]
    public: bytes  # the two halves of the TPM's object that holds the key
    private: bytes


def is_sealed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def read(path: Path) -> tuple[Header, bytes]:
    header, _, ciphertext = read_file(path).removeprefix(MAGIC).partition(b"\n")
    return Header.parse(header, f"The sealed file {path}"), ciphertext
