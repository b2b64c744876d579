"""The options that name the attesting hardware, and what is started from them."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from counterfoil.cli.output import complain

if TYPE_CHECKING:
    from counterfoil.trust.attester import Launch
    from counterfoil.trust.documents import Manifest
    from counterfoil.trust.tsm import Tsm

PCR = None  # chosen by the way the system boots
TSM = Path("/sys/kernel/config/tsm/report")
VALID_DAYS = 90


class Kind(StrEnum):
    TPM = "tpm"
    TDX = "tdx"
    SNP = "snp"


TctiOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The TPM, such as device:/dev/tpmrm0.")
]
PcrOption = Annotated[
    int | None,
    typer.Option(
        min=0,
        metavar="N",
        help="The TPM's register that only the service uses. By default 15, or 8 with a unified "
        "kernel image.",
    ),
]
TsmOption = Annotated[
    Path, typer.Option(metavar="FOLDER", help="Where a confidential VM gives its reports.")
]
CollateralOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="For TDX, Intel's collateral in JSON. For SEV-SNP, what the host does not supply, in "
        "PEM: the whole chain from the VCEK on, or only AMD's intermediate and root.",
    ),
]
CrlOption = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="A current revocation list of the chip's maker. Repeatable."),
]
AllowSimulatorOption = Annotated[
    bool,
    typer.Option(
        "--allow-simulator", help="Accept a software TPM, which gives no hardware protection."
    ),
]
TrustOption = Annotated[
    Path, typer.Option("--trust", metavar="FILE", help="The trust file, from `trust enrol`.")
]


def reports(kind: Kind, folder: Path, collateral: Path | None) -> "Tsm":
    from counterfoil.trust.tsm import Tsm

    return Tsm("tdx" if kind == Kind.TDX else "snp", folder, collateral)


def launch(
    manifest: "Manifest",
    data: Path,
    kind: Kind,
    tcti: str | None,
    pcr: int | None,
    tsm: Path,
    collateral: Path | None,
) -> "Launch":
    from counterfoil.trust import attester
    from counterfoil.trust.notice import SIMULATOR

    attester.leave_nothing_on_disk()
    complain(f"Manifest {manifest.digest.hex()}")
    if kind != Kind.TPM:
        return attester.launch_in_vm(manifest, data, reports(kind, tsm, collateral))
    from counterfoil.trust.tpm import Tpm

    if (tpm := Tpm(tcti)).is_simulator():
        complain(SIMULATOR)
    return attester.launch_on_tpm(manifest, data, tpm, pcr)
