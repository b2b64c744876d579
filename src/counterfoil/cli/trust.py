"""`counterfoil trust`"""

from pathlib import Path
from typing import Annotated

import typer

from counterfoil.cli import hardware
from counterfoil.cli.options import DataOption, DecimalOption, ModelOption, PolicyOption, SeedOption
from counterfoil.cli.output import complain, refuse_overwriting
from counterfoil.cli.trust_demo import demo
from counterfoil.errors import SettingsError

trust = typer.Typer(help="Approve a service, so that it can prove itself.", no_args_is_help=True)
OutOption = Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")]
_BOOT_PCRS = range(8)  # firmware, boot loader and the state of Secure Boot


@trust.command()
def measure(
    model: ModelOption,
    data: DataOption,
    policy: PolicyOption = None,
    seed: SeedOption = None,
    decimal: DecimalOption = None,
    against: Annotated[
        Path | None, typer.Option("--trust", metavar="FILE", help="Fail unless it approves these.")
    ] = None,
) -> None:
    """Print the manifest of these files and this installation. Nothing in them is run."""
    from counterfoil.trust import TrustFile, manifest

    measured = manifest.measure(model, data, policy, seed=seed, decimal=decimal)
    typer.echo(measured.dump(indent=2))
    complain(f"Manifest {measured.digest.hex()}")
    if against:
        measured.require(TrustFile.read(against).manifest)
        complain(f"It is the one in {against}.")


@trust.command()
def enrol(
    attest: Annotated[hardware.Kind, typer.Option(help="The hardware of this machine.")],
    model: ModelOption,
    data: DataOption,
    out: OutOption,
    policy: PolicyOption = None,
    seed: SeedOption = None,
    decimal: DecimalOption = None,
    ca: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The chip maker's certificates in PEM, the root last. Those of Intel TDX and AMD "
            "Milan are built in.",
        ),
    ] = None,
    tcti: hardware.TctiOption = None,
    pcr: hardware.PcrOption = hardware.PCR,
    boot_pcr: Annotated[
        list[int] | None,
        typer.Option(min=0, metavar="N", help="Pin it as it stands. Repeatable; 0-7 by default."),
    ] = None,
    tsm: hardware.TsmOption = hardware.TSM,
    collateral: hardware.CollateralOption = None,
    allow_simulator: hardware.AllowSimulatorOption = False,
) -> None:
    """Check this machine's hardware, and write a trust file that approves it with these files."""
    from counterfoil.trust import TrustFile, enrolment, manifest
    from counterfoil.trust.documents import ApprovedTpm, ApprovedVm
    from counterfoil.trust.notice import notice

    refuse_overwriting([out], [model, data, policy, ca, collateral])
    manifest.keep_apart(model, out)
    measured = manifest.measure(model, data, policy, seed=seed, decimal=decimal)
    platform: ApprovedTpm | ApprovedVm
    if attest != hardware.Kind.TPM:
        platform = enrolment.enrol_vm(hardware.reports(attest, tsm, collateral), ca)
    elif ca is None:
        raise SettingsError("Name the TPM maker's root and intermediate certificates with --ca.")
    else:
        from counterfoil.trust.tpm import Tpm

        platform = enrolment.enrol_tpm(Tpm(tcti), ca, pcr, boot_pcr or _BOOT_PCRS, allow_simulator)
    approved = TrustFile(manifest=measured, platform=platform)
    approved.write(out)
    complain(f"Wrote {out}, for manifest {measured.digest.hex()}.")
    complain(f"People who connect will read:\n{notice(approved)}")


@trust.command()
def seal(
    data: Annotated[Path, typer.Option(metavar="FILE", help="A saved explainer.")],
    approved: hardware.TrustOption,
    out: OutOption,
    tcti: hardware.TctiOption = None,
) -> None:
    """Encrypt a saved explainer, so that it opens only on this TPM in the approved state."""
    from counterfoil.explainer.saving import is_saved
    from counterfoil.trust import TrustFile, sealing
    from counterfoil.trust.notice import SIMULATOR
    from counterfoil.trust.tpm import Tpm

    if data.exists() and not is_saved(data):
        raise SettingsError(f"{data} is no saved explainer. Make one with `counterfoil save`.")
    sealing.seal(data, out, TrustFile.read(approved), tpm := Tpm(tcti))
    if tpm.is_simulator():
        complain(SIMULATOR)
    complain(
        f"Wrote {out}. Move {data} to a safe place off this machine: after any update, or on "
        "another TPM, the sealed file no longer opens."
    )


trust.command()(demo)
