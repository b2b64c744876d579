"""The service proves what it runs before it gets a record. docs/trust.md has the threat model.

The service     `manifest` measures the files, `attester` binds them and a key into evidence from a
                `tpm` or, through `tsm`, from a confidential VM. `sealing` keeps a file for a TPM.
Whoever vouches `enrolment` checks the hardware's `certificates`, and pins its `boot`.
The client      `client` has `verification` check the evidence (`quotes`, `tdx`, `snp`,
                `revocation`), and only then uses the `channel`. It needs no TPM library.
                `notice` tells the person what was checked.
"""

from counterfoil._extras import require

for _module in ("cryptography.hazmat.primitives.hpke", "httpx", "asn1crypto", "OpenSSL"):
    require(_module, "trust")

from counterfoil.trust.client import Answer, Client  # noqa: E402
from counterfoil.trust.documents import TrustError, TrustFile  # noqa: E402

__all__ = ["Answer", "Client", "TrustError", "TrustFile"]
