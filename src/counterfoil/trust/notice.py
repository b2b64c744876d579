"""What was verified and what that is worth, in plain words."""

from typing import NamedTuple

from counterfoil.trust.documents import ApprovedTpm, TrustFile

SIMULATOR = "This TPM is a simulator, which gives no hardware protection."

_WORDS = {
    "en": {
        "title": "Checked: the service reports the approved program, model and rules.",
        "checked": "Before it sends anything, your computer compares the service with your trust "
        "file. Your entries are then encrypted for that service alone.",
        "tpm": "A security chip (TPM) signed the report. That protects against eavesdroppers on "
        "the way and, if the server was set up to start only approved software, against a "
        "program, model or rules that were swapped before the start. It "
        "does not protect against someone who controls the running server, such as its "
        "administrator, or against faults in the approved program.",
        "unbooted": "How the server started up was not checked, so whoever runs it could have "
        "given the chip a false report.",
        "vm": "The processor of a shielded virtual machine signed the report. That protects "
        "against eavesdroppers on the way and, if the machine was set up to start only approved "
        "software, against the data centre's operator. It does not "
        "protect against someone who can log in to that machine as its administrator, against "
        "faults in the approved program or the processor, or against the processor's maker.",
        "source": "All this is only as reliable as whoever gave you the trust file.",
        "simulated title": "Simulator: no hardware protection. Do not enter real personal data.",
        "simulated": "The report was signed by a program that imitates a security chip. Whoever "
        "runs the server can forge it and read your entries.",
    },
    "de": {
        "title": "Geprüft: Der Dienst meldet Programm, Modell und Regeln wie freigegeben.",
        "checked": "Bevor Ihr Computer etwas sendet, vergleicht er den Dienst mit Ihrer "
        "Vertrauensdatei. Ihre Angaben werden dann allein für diesen Dienst verschlüsselt.",
        "tpm": "Ein Sicherheitschip (TPM) hat die Meldung signiert. Das schützt vor Mitlesen "
        "unterwegs und, wenn der Server nur freigegebene Software startet, davor, dass Programm, "
        "Modell oder Regeln vor dem Start ausgetauscht wurden. "
        "Es schützt nicht vor jemandem, der den laufenden Server beherrscht, etwa "
        "dessen Administration, und nicht vor Fehlern im freigegebenen Programm.",
        "unbooted": "Wie der Server hochgefahren ist, wurde nicht geprüft. Wer ihn betreibt, "
        "könnte dem Chip daher Falsches gemeldet haben.",
        "vm": "Der Prozessor einer abgeschirmten virtuellen Maschine hat die Meldung signiert. Das "
        "schützt vor Mitlesen unterwegs und, wenn die Maschine nur freigegebene Software startet, "
        "vor dem Betreiber des Rechenzentrums. Es schützt nicht "
        "vor jemandem mit Administratorzugang zu dieser Maschine, nicht vor Fehlern im "
        "freigegebenen Programm oder im Prozessor und nicht vor dessen Hersteller.",
        "source": "All das ist nur so verlässlich wie die Stelle, von der die Datei stammt.",
        "simulated title": "Simulator: kein Schutz durch Hardware. Geben Sie keine echten "
        "persönlichen Daten ein.",
        "simulated": "Die Meldung hat ein Programm signiert, das einen Sicherheitschip nachahmt. "
        "Wer den Server betreibt, kann sie fälschen und Ihre Angaben lesen.",
    },
}


class Notice(NamedTuple):
    title: str
    paragraphs: list[str]

    def __str__(self) -> str:
        return "\n".join([self.title, *self.paragraphs])


def notice(trust: TrustFile, language: str = "en") -> Notice:
    words, platform = _WORDS.get(language, _WORDS["en"]), trust.platform
    if trust.is_simulated:
        return Notice(words["simulated title"], [words["checked"], words["simulated"]])
    if isinstance(platform, ApprovedTpm):
        is_boot_pinned = any(map(any, platform.boot.values()))  # zeros: nothing measured the boot
        worth = ["tpm"] if is_boot_pinned else ["tpm", "unbooted"]
    else:
        worth = ["vm"]
    return Notice(words["title"], [words[key] for key in ("checked", *worth, "source")])
