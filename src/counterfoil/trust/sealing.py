"""A saved explainer that opens only on one TPM, in the approved state.

That state lasts from the manifest's event to the key's. Once a service is up, it is over.
"""

from hashlib import sha256
from pathlib import Path

from counterfoil._atomic import write_atomically
from counterfoil.trust import binding, channel, sealed
from counterfoil.trust.documents import ApprovedTpm, TrustError, TrustFile, read_file
from counterfoil.trust.tpm import Tpm


def seal(source: Path, out: Path, trust: TrustFile, tpm: Tpm) -> None:
    """Writes a new file. It neither removes nor replaces any, as each may be an only copy."""
    approved, content = trust.platform, read_file(source)
    if out.exists():
        raise TrustError(f"{out} exists, and may be an only copy. Name a new file.")
    if not isinstance(approved, ApprovedTpm) or approved.signer != tpm.signer():
        raise TrustError("The trust file was not made for this TPM. Enrol it first.")
    if sha256(content).digest() != trust.manifest.explainer:
        raise TrustError(f"{source} is not the explainer that the trust file approves.")
    state = approved.boot | {approved.pcr: binding.history(trust.manifest.digest)}
    key = channel.new_secret()
    public, private = tpm.seal(key, state)
    header = sealed.Header(
        content=trust.manifest.explainer, pcrs=sorted(state), public=public, private=private
    )
    with write_atomically(out, 0o600) as file:
        file.write(sealed.MAGIC + header.dump() + b"\n" + channel.encrypt(key, content))


def unseal(path: Path, tpm: Tpm) -> bytes:
    header, ciphertext = sealed.read(path)
    key = tpm.unseal(header.public, header.private, header.pcrs)
    content = channel.decrypt(key, ciphertext, str(path))
    if sha256(content).digest() != header.content:  # anyone can seal, under any header
        raise TrustError(f"{path} does not hold the explainer that was measured.")
    return content
