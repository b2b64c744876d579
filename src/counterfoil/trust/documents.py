"""What the service, the client and whoever vouches for the service hand to each other."""

import json
from codecs import BOM_UTF8
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from counterfoil._atomic import write_atomically
from counterfoil.errors import CounterfoilError

FORMAT = 1
FIRST_RESETTABLE = 16  # from here on, a PCR can be reset without a reboot

Kind: TypeAlias = Literal["tpm", "tdx", "snp"]
Bytes32: TypeAlias = Annotated[bytes, Field(min_length=32, max_length=32)]
Pcr: TypeAlias = Annotated[int, Field(ge=0, le=23)]


class TrustError(CounterfoilError):
    """Something could not be proved, so the work stops."""


class Document(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, ser_json_bytes="hex", val_json_bytes="hex"
    )

    @classmethod
    def parse(cls, text: bytes, name: str) -> Self:
        try:
            return cls.model_validate_json(text.removeprefix(BOM_UTF8))
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))[:80] or "as a whole"
            raise TrustError(f"{name} is malformed ({where}: {first['msg'][:200]}).") from None

    def dump(self, indent: int | None = None) -> bytes:
        return self.model_dump_json(indent=indent).encode()


class Stored(Document):
    """A document that later releases must read."""

    format: int = FORMAT

    @field_validator("format")
    @classmethod
    def _known(cls, number: int) -> int:
        if number != FORMAT:
            raise ValueError(f"this release reads format {FORMAT}, not {number}: upgrade it")
        return number


class Manifest(Document):
    """All that a service runs, as SHA-256 digests and versions."""

    code: Bytes32
    page: Bytes32
    model: Bytes32
    explainer: Bytes32
    policy: Bytes32 | None
    options: dict[str, str]  # those that change what is learnt from the sample
    dependencies: dict[str, str]

    @property
    def digest(self) -> bytes:
        return sha256(json.dumps(self.model_dump(mode="json"), sort_keys=True).encode()).digest()

    def require(self, approved: "Manifest") -> None:
        if self == approved:
            return
        changed = ", ".join(_differences(dict(self), dict(approved)))
        if packages := _differences(self.dependencies, approved.dependencies):
            changed += f" ({', '.join(packages)[:200]})"
        raise TrustError(f"This is not the approved service. What differs: {changed}.")


class ApprovedTpm(Document):
    kind: Literal["tpm"] = "tpm"
    signer: bytes  # the attestation key, in DER
    simulator: bool
    pcr: Pcr  # the service's own
    boot: dict[Pcr, Bytes32]

    @property
    def selection(self) -> list[int]:
        return sorted({*self.boot, self.pcr})


class Machine(Document):
    """What a genuine report says about a confidential VM."""

    measurements: dict[str, bytes]
    tcb: dict[str, int]  # security version numbers of firmware and microcode


class ApprovedVm(Document):
    kind: Literal["tdx", "snp"]
    root: Bytes32  # the fingerprint of the chip maker's certificate
    machine: Machine  # its TCB is the minimum


class TrustFile(Stored):
    manifest: Manifest
    platform: ApprovedTpm | ApprovedVm = Field(discriminator="kind")

    @property
    def is_simulated(self) -> bool:
        return isinstance(self.platform, ApprovedTpm) and self.platform.simulator

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.parse(read_file(path), f"The trust file {path}")

    def write(self, path: Path) -> None:
        with write_atomically(path) as file:
            file.write(self.dump(indent=2) + b"\n")


class Challenge(Document):
    nonce: Bytes32
    pcrs: list[Pcr] = Field(default=[], max_length=24)


class Quote(Document):
    kind: Literal["tpm"] = "tpm"
    statement: bytes  # TPMS_ATTEST
    signature: bytes
    signer: bytes
    pcrs: dict[Pcr, Bytes32]


class Report(Document):
    kind: Literal["tdx", "snp"]
    statement: bytes
    collateral: bytes  # the chip maker's: JSON for TDX, certificates in PEM for SEV-SNP


class Evidence(Document):
    manifest: Manifest
    key: Bytes32  # X25519
    proof: Quote | Report = Field(discriminator="kind")


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise TrustError(f"Cannot read {path}: {error.strerror}.") from None


def _differences(one: dict[str, Any], other: dict[str, Any]) -> list[str]:
    return [name for name in one | other if one.get(name) != other.get(name)]
