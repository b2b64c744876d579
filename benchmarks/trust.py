"""What attestation adds to a request. Needs swtpm and the tpm, serve and demo extras.

The same files are served twice, plainly and with --attest tpm, and the requests take turns.

    python benchmarks/trust.py
"""

import json
import time
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import joblib

from counterfoil import demos
from counterfoil.cli.trust_demo import service
from counterfoil.trust import Client, TrustFile
from counterfoil.trust.enrolment import enrol_tpm
from counterfoil.trust.manifest import measure
from counterfoil.trust.simulator import Simulator
from counterfoil.trust.tpm import Tpm

ROUNDS = 200


def milliseconds(work):
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def compare(http, client, operation, question):
    body = json.dumps(question).encode()
    plain = partial(http.post, f"/v1/{operation}", content=body)
    encrypted = partial(client.call, operation, body)
    reply = encrypted()
    assert reply == (200, plain().content)
    pairs = [(milliseconds(plain), milliseconds(encrypted)) for _ in range(ROUNDS)]
    before, after = map(median, zip(*pairs, strict=True))
    name = f"`{operation}`" + (f", {question['n']} options" if "n" in question else "")
    difference = median(b - a for a, b in pairs)
    print(f"| {name} | {before:.1f} ms | {after:.1f} ms | {difference:.2f} ms |")


def main(folder):
    example, simulator = demos.load("credit"), Simulator(folder / "tpm")
    joblib.dump(example.model, model := folder / "model.joblib")
    example.explainer().save(saved := folder / "credit.counterfoil")
    fact = example.facts.dropna().to_dict("records")[0]
    options = f"--model={model}", f"--data={saved}", "--allow-pickle", "--workers=1"
    with simulator.boot() as tcti:
        platform = enrol_tpm(Tpm(tcti), simulator.authorities, allow_simulator=True)
        trust = TrustFile.issue(measure(str(model), saved), platform, days=1)
        with (
            service(*options) as plain,
            service(*options, "--attest=tpm", f"--tcti={tcti}") as attested,
            httpx.Client(base_url=plain, trust_env=False) as http,
            Client(attested, trust, allow_simulator=True) as client,
        ):
            handshake = median(milliseconds(client.verify) for _ in range(20))
            print(f"The handshake takes {handshake:.0f} ms with swtpm.\n")
            print("| Operation | Plain | Encrypted | Median difference |\n" + "| --- " * 4 + "|")
            compare(http, client, "schema", {})
            compare(http, client, "what-if", {"fact": fact})
            compare(http, client, "explain", {"fact": fact, "n": 3})


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        main(Path(name))
