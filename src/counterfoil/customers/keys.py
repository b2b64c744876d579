"""The operator's secret keys, in one file: those that encrypt links, and those that sign plans."""

from base64 import urlsafe_b64encode
from os import PathLike
from pathlib import Path
from secrets import token_bytes
from typing import Annotated, Literal, Self, TypeAlias

from cryptography.fernet import Fernet, MultiFernet
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from counterfoil._atomic import write_atomically
from counterfoil.errors import SettingsError

_BYTES = 32
_Secrets: TypeAlias = Annotated[
    list[Annotated[bytes, Field(min_length=_BYTES, max_length=_BYTES)]],
    Field(min_length=1, repr=False),
]


class Keys(BaseModel):
    """The keys of links and receipts. The newest of each kind makes them, and all verify them.

    Attributes:
        format: Of the file.
        links: Fernet keys, the newest first.
        receipts: Ed25519 private keys, the newest first.

    Example:
        >>> Keys.new().write("keys.json")
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, ser_json_bytes="hex", val_json_bytes="hex"
    )

    format: Literal[1] = 1
    links: _Secrets
    receipts: _Secrets

    @classmethod
    def new(cls) -> Self:
        """Make keys.

        Returns:
            One random key of each kind.
        """
        return cls(links=[token_bytes(_BYTES)], receipts=[token_bytes(_BYTES)])

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Self:
        """Read a file of keys.

        Args:
            path: What `counterfoil keys new` or `write` made.

        Returns:
            Its keys.

        Raises:
            SettingsError: It is unreadable, or is no such file.
        """
        try:
            return cls.model_validate_json(Path(path).read_text("utf-8-sig"))
        except OSError as error:
            raise SettingsError(f"Cannot read the keys in {path}: {error.strerror}.") from None
        except (ValidationError, UnicodeError):  # their messages would quote the secrets
            raise SettingsError(
                f"{path} is no file of keys from `counterfoil keys new`, or it is damaged."
            ) from None

    def write(self, path: str | PathLike[str]) -> None:
        """Write them atomically, readable by the owner only.

        Args:
            path: The file to make or replace. One that its group may read stays so.
        """
        with write_atomically(Path(path), 0o640 if Path(path).exists() else 0o600) as file:
            file.write(self.model_dump_json(indent=2).encode() + b"\n")

    def rotated(self) -> Self:
        """Add a new key of each kind. Earlier links and receipts stay valid.

        Returns:
            The new keys, followed by these.
        """
        new = self.new()
        return type(self)(links=new.links + self.links, receipts=new.receipts + self.receipts)

    def retired(self) -> Self:
        """Drop the earlier link keys, which ends their links. Receipts stay valid.

        Returns:
            The newest link key, and all the receipts' keys.
        """
        return type(self)(links=self.links[:1], receipts=self.receipts)

    def public_pem(self) -> bytes:
        """Export the public keys that verify receipts. They are no secret.

        Returns:
            All of them, in PEM.
        """
        return b"".join(
            Ed25519PrivateKey.from_private_bytes(secret)
            .public_key()
            .public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
            for secret in self.receipts
        )

    def cipher(self) -> MultiFernet:
        """What encrypts and authenticates links."""
        return MultiFernet([Fernet(urlsafe_b64encode(secret)) for secret in self.links])

    def signer(self) -> Ed25519PrivateKey:
        """What signs receipts."""
        return Ed25519PrivateKey.from_private_bytes(self.receipts[0])
