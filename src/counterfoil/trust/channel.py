"""A request goes to the attested key by HPKE (RFC 9180), and carries a one-time key for the reply.

Only the holder of the attested key learns the one-time key, so a reply that opens is the service's.
"""

import secrets
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from counterfoil.trust.documents import TrustError

EVIDENCE_PATH, REQUEST_PATH = "/v1/evidence", "/v1/encrypted"
FOR_LINKS = "/link"  # before either path: it then needs no token, and takes only links' operations
MEDIA_TYPE = "application/octet-stream"
_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)
_INFO = b"counterfoil request 1"
_SECRET_BYTES, _NONCE_BYTES = 32, 12


class Request(NamedTuple):
    secret: bytes
    operation: str
    body: bytes

    def encrypt(self, key: bytes) -> bytes:
        plain = self.secret + self.operation.encode() + b"\n" + self.body
        return _SUITE.encrypt(plain, X25519PublicKey.from_public_bytes(key), _INFO)

    def encrypt_reply(self, status: int, body: bytes) -> bytes:
        return encrypt(self.secret, status.to_bytes(2) + body)

    def decrypt_reply(self, ciphertext: bytes) -> tuple[int, bytes]:
        plain = decrypt(self.secret, ciphertext, "The reply")
        return int.from_bytes(plain[:2]), plain[2:]


def decrypt_request(ciphertext: bytes, key: X25519PrivateKey) -> Request:
    try:
        plain = _SUITE.decrypt(ciphertext, key, _INFO)
    except (InvalidTag, ValueError):
        raise TrustError("The request was not encrypted to this service's key.") from None
    operation, separator, body = plain[_SECRET_BYTES:].partition(b"\n")
    if not separator:
        raise TrustError("The request is incomplete.")
    return Request(plain[:_SECRET_BYTES], operation.decode(errors="replace"), body)


def new_secret() -> bytes:
    return secrets.token_bytes(_SECRET_BYTES)


def encrypt(secret: bytes, plain: bytes) -> bytes:
    nonce = secrets.token_bytes(_NONCE_BYTES)  # random, as a replayed request reuses its secret
    return nonce + AESGCM(secret).encrypt(nonce, plain, None)


def decrypt(secret: bytes, ciphertext: bytes, name: str) -> bytes:
    try:
        return AESGCM(secret).decrypt(ciphertext[:_NONCE_BYTES], ciphertext[_NONCE_BYTES:], None)
    except (InvalidTag, ValueError):
        raise TrustError(f"{name} has been altered or damaged.") from None
