"""`counterfoil trust demo`"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from counterfoil.cli.hardware import VALID_DAYS
from counterfoil.cli.output import show
from counterfoil.errors import CounterfoilError


def demo() -> None:
    """Enrol, seal, serve, verify and ask, on a simulated TPM that gives no hardware protection."""
    import joblib

    from counterfoil import demos
    from counterfoil.trust import Client, TrustFile, enrolment, sealing
    from counterfoil.trust.attester import launch_on_tpm
    from counterfoil.trust.manifest import measure
    from counterfoil.trust.notice import SIMULATOR
    from counterfoil.trust.simulator import Simulator
    from counterfoil.trust.tpm import Tpm

    show(SIMULATOR, bold=True)
    with TemporaryDirectory() as name:
        folder = Path(name)
        model, saved, sealed = (folder / f"credit.{end}" for end in ("joblib", "zip", "sealed"))
        simulator = Simulator(folder / "tpm")

        _step("1. Train a model, and save its explainer")
        example = demos.load("credit")
        joblib.dump(example.model, model)
        example.explainer().save(saved)

        with simulator.boot() as tcti:
            _step("2. Enrol the TPM, and seal the explainer to it")
            tpm = Tpm(tcti)
            platform = enrolment.enrol_tpm(tpm, simulator.authorities, allow_simulator=True)
            trust = TrustFile.issue(measure(str(model), saved), platform, VALID_DAYS)
            sealing.seal(saved, sealed, trust, tpm)
            show(f"Approved manifest {trust.manifest.digest.hex()}", indent=3)

            _step("3. Start the service from the sealed file")
            options = f"--model={model}", f"--data={sealed}", "--allow-pickle", "--workers=0"
            with service(*options, "--attest=tpm", f"--tcti={tcti}") as url:
                _step("4. Verify it, then send a record")
                with Client(url, trust, allow_simulator=True) as client:
                    show(f"{client.notice()}\n", indent=3)
                    show(str(client.explain(example.facts.iloc[0], example.targets[0])), indent=3)

                _step("5. A client that expects another policy sends nothing")
                other = measure(str(model), sealed, example.policy)
                with _refused():
                    Client(url, TrustFile.issue(other, platform, VALID_DAYS), allow_simulator=True)

        _step("6. After a reboot with that other policy, the sealed file stays shut")
        with simulator.boot() as tcti, _refused():
            launch_on_tpm(other, sealed, Tpm(tcti))


def _step(title: str) -> None:
    show(f"\n{title}", bold=True)


@contextmanager
def _refused() -> Iterator[None]:
    try:
        yield
    except CounterfoilError as error:
        show(f"Refused: {error}", indent=3)
    else:
        raise CounterfoilError("This should have been refused.")


@contextmanager
def service(*options: str) -> Iterator[str]:
    """The real command, in a process of its own. Gives its address."""
    command = [sys.executable, "-m", "counterfoil", "serve", "--port=0", *options]
    without_tokens = {k: v for k, v in os.environ.items() if not k.startswith("COUNTERFOIL_")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=without_tokens) as server:
        try:
            assert server.stdout
            if not (ready := server.stdout.readline()).startswith("Ready at "):
                raise CounterfoilError("The service did not start.")
            yield ready.split()[2]
        finally:
            server.terminate()
