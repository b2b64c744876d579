"""Checks an Intel TDX quote, offline: Intel's signed collateral comes with it."""

from datetime import datetime

from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding

from counterfoil._extras import require
from counterfoil.trust.documents import Machine, TrustError, VmReport

ROOT = bytes.fromhex("44a0196b2b99f889b8e149e95b807a350e7424964399e885a7cbb8ccfab674d3")
_MEASUREMENTS = ("mr_td", "mr_config_id", "rt_mr0", "rt_mr1", "rt_mr2", "rt_mr3")


def verify(report: VmReport, root: bytes, now: datetime) -> tuple[Machine, bytes]:
    """The machine and the bound data of a genuine quote."""
    qvl = require("dcap_qvl", "trust")
    try:
        quote = qvl.parse_quote(report.statement)
    except ValueError:
        raise TrustError("The quote is truncated or malformed.") from None
    if not quote.is_tdx():
        raise TrustError("The quote is not from a TDX machine.")
    body = quote.report
    if body.td_attributes[0]:  # the bits that mark a machine as under debug
        raise TrustError("The VM has debugging on, so its host can read its memory.")
    try:
        collateral = qvl.QuoteCollateralV3.from_json(report.collateral.decode())
        top = x509.load_pem_x509_certificates(collateral.tcb_info_issuer_chain.encode())[-1]
        if top.fingerprint(SHA256()) != root:
            raise TrustError("The quote's certificates do not lead to the pinned root.")
        verdict = qvl.verify_with_root_ca(
            report.statement, collateral, top.public_bytes(Encoding.DER), int(now.timestamp())
        )
    except (ValueError, x509.InvalidVersion) as error:
        cause = " ".join(str(error).split())[:300]
        raise TrustError(f"The quote does not verify ({cause}).") from None
    if verdict.status != "UpToDate":
        raise TrustError(f"Intel rates the platform's TCB as {verdict.status}, not UpToDate.")
    machine = Machine(
        measurements={name: getattr(body, name) for name in _MEASUREMENTS},
        tcb={f"TDX component {place}": svn for place, svn in enumerate(body.tee_tcb_svn)},
    )
    return machine, body.report_data
