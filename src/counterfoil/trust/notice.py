"""What was verified and what that is worth, in plain words."""

from typing import NamedTuple

from counterfoil.languages import DEFAULT, catalogue
from counterfoil.trust.documents import ApprovedTpm, TrustFile

SIMULATOR = "This TPM is a simulator, which gives no hardware protection."


class Notice(NamedTuple):
    title: str
    paragraphs: list[str]

    def __str__(self) -> str:
        return "\n".join([self.title, *self.paragraphs])


def notice(trust: TrustFile, language: str = DEFAULT) -> Notice:
    say, platform = catalogue(language).say, trust.platform
    if trust.is_simulated:
        return Notice(say("trust_simulated_title"), [say("trust_checked"), say("trust_simulated")])
    if isinstance(platform, ApprovedTpm):
        is_boot_pinned = any(map(any, platform.boot.values()))  # zeros: nothing measured the boot
        worth = ["tpm"] if is_boot_pinned else ["tpm", "unbooted"]
    else:
        worth = ["vm"]
    return Notice(
        say("trust_title"), [say(f"trust_{key}") for key in ("checked", *worth, "source")]
    )
