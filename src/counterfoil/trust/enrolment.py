"""Checks the hardware once, and notes what clients shall expect of it."""

from collections.abc import Collection
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import load_der_public_key
from cryptography.x509 import verification as paths

from counterfoil.trust import binding, channel, snp, tdx
from counterfoil.trust.documents import ApprovedTpm, ApprovedVm, TrustError, read_file
from counterfoil.trust.notice import SIMULATOR
from counterfoil.trust.tsm import Tsm
from counterfoil.trust.verification import VERIFIERS

if TYPE_CHECKING:
    from counterfoil.trust.tpm import Identity, Tpm

_ROOTS = {"tdx": tdx.ROOT, "snp": snp.ROOT}


def enrol_tpm(
    tpm: "Tpm", authorities: Path, pcr: int, boot: Collection[int], allow_simulator: bool = False
) -> ApprovedTpm:
    """`authorities` are the TPM maker's certificates. The `boot` PCRs are pinned as they stand."""
    binding.refuse_resettable([pcr, *boot])
    if pcr in boot:
        raise TrustError(f"PCR {pcr} cannot be both the service's and a boot PCR.")
    identity = tpm.identity()
    _check_endorsement(identity, _certificates(authorities))
    _activate(identity, tpm)
    if (simulator := tpm.is_simulator()) and not allow_simulator:
        raise TrustError(f"{SIMULATOR} To enrol it all the same, add --allow-simulator.")
    signer = identity.signer.to_der()
    return ApprovedTpm(signer=signer, simulator=simulator, pcr=pcr, boot=tpm.read(boot))


def enrol_vm(tsm: Tsm, authorities: Path | None = None) -> ApprovedVm:
    """Approves this VM as it stands. The last of `authorities` replaces the built-in root."""
    root = _certificates(authorities)[-1].fingerprint(SHA256()) if authorities else _ROOTS[tsm.kind]
    fresh = channel.new_secret() + bytes(32)
    machine, data = VERIFIERS[tsm.kind](tsm.report(fresh), root, datetime.now(UTC))
    if data != fresh:
        raise TrustError("The report was made for another request: it is replayed.")
    return ApprovedVm(kind=tsm.kind, root=root, machine=machine)


def _certificates(path: Path) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(read_file(path))
    except ValueError:
        raise TrustError(f"{path} holds no certificates in PEM.") from None


def _check_endorsement(identity: "Identity", authorities: list[x509.Certificate]) -> None:
    # The default policies are the web's, and refuse every endorsement certificate.
    anything = paths.ExtensionPolicy.permit_all()
    authority = anything.require_present(x509.BasicConstraints, paths.Criticality.AGNOSTIC, None)
    try:
        certificate = x509.load_der_x509_certificate(identity.certificate)
        roots = paths.Store([one for one in authorities if one.subject == one.issuer])
        builder = paths.PolicyBuilder().store(roots)
        builder = builder.extension_policies(ca_policy=authority, ee_policy=anything)
        builder.build_client_verifier().verify(certificate, authorities)
    except (paths.VerificationError, ValueError) as error:
        raise TrustError(
            f"This is an unknown TPM: its certificate does not lead to a given root ({error})."
        ) from None
    if certificate.public_key() != load_der_public_key(identity.endorsement_key.to_der()):
        raise TrustError("The TPM's certificate is for another endorsement key.")


def _activate(identity: "Identity", tpm: "Tpm") -> None:
    from counterfoil.trust.tpm import SIGNER_ATTRIBUTES, tss, tss_utils

    public = identity.signer.publicArea
    if public.objectAttributes != SIGNER_ATTRIBUTES:
        raise TrustError("The attestation key could leave the TPM, or sign what it did not see.")
    # Computed here, so that the TPM confirms these very attributes.
    name = tss.TPM2B_NAME(tss.TPM2_ALG.SHA256.marshal() + sha256(public.marshal()).digest())
    secret = channel.new_secret()
    if tpm.activate(*tss_utils.make_credential(identity.endorsement_key, secret, name)) != secret:
        raise TrustError("The attestation key is not in the endorsed TPM.")
