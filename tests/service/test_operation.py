"""Reloading, the health check, the metrics and the requests' ids."""

import re
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families
from serving import ADMIN_TOKEN, FACT, bearer, command, serving, wait_until

import counterfoil as cf
from counterfoil.files import load_model
from counterfoil.service.editions import Edition, Source
from counterfoil.service.operations import Operations

MODEL = """
from lender_limits import LEAST

def decide(rows):
    return (rows["income"] - rows["debt"] > LEAST).map({True: "approved", False: "refused"})
"""


def metrics(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {
        (sample.name.removeprefix("counterfoil_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def test_metrics_count_what_happened_and_hold_nothing_of_anyone(lender):
    with serving(lender) as client:
        locked = {"features": {name: {"immutable": True} for name in FACT}}
        for question in (
            {"fact": FACT},
            {"fact": FACT, "preferences": locked},
            {"fact": {"Ada": 1}},
        ):
            client.post("/v1/explain?who=Ada", json=question)
        client.get("/Ada"), client.get("/page/Ada")
        counts, text = metrics(client), client.get("/metrics").text
    assert counts["requests_total", "/v1/explain", "200"] == 2
    assert counts["request_seconds_count", "/v1/explain"] == 3
    assert (counts["refusals_total", "invalid"], counts["refusals_total", "not_found"]) == (1, 2)
    searches = {key[1]: n for key, n in counts.items() if key[0] == "explanations_total"}
    assert (searches["found"], sum(searches.values())) == (1, 2)
    assert (counts["queue",], counts["workers",]) == (0, 1)
    assert "Ada" not in text


@pytest.mark.parametrize(
    ("path", "headers"), [("/v1/explain", {}), ("/nowhere", {}), ("/", {"Host": "other.example"})]
)
def test_each_refusal_has_an_id_of_its_own(client, path, headers):
    responses = [client.post(path, headers=headers | {"X-Request-Id": "Ada"}) for _ in range(2)]
    ids = [response.json()["request_id"] for response in responses]
    assert ids == [response.headers["X-Request-Id"] for response in responses]
    assert len({"Ada", *ids}) == 3


def test_a_worker_refuses_code_that_has_changed_since_its_checks(tmp_path, loans, monkeypatch):
    """The lock keeps the code from travelling with the model, so a worker imports it."""
    code = """
from threading import Lock
lock = Lock()
def decide(rows):
    with lock:
        return rows["income"] * {}
"""
    (file := tmp_path / "locked_lender.py").write_text(code.format(1))
    monkeypatch.setattr(sys, "path", [*sys.path])
    source = Source(lambda: Operations(cf.Explainer(load_model(f"{file}:decide"), loans)))
    parcel = Edition(*source.read(), travels=True).parcel
    file.write_text(code.format(20))
    del sys.modules["locked_lender"]
    with pytest.raises(cf.ModelError, match="files have changed"):
        parcel.open()


def test_no_request_is_dropped_across_reloads_and_a_killed_worker(tmp_path, loans):
    (tmp_path / "lender.py").write_text(MODEL)
    (limit := tmp_path / "lender_limits.py").write_text("LEAST = 45_000")
    (tmp_path / "policy.toml").write_text("")
    loans.to_csv(tmp_path / "sample.csv", index=False)
    options = "--model lender:decide --data sample.csv --policy policy.toml --workers 1"
    with command(tmp_path, "serve", *options.split()) as (client, process):

        def admin(operation, **question):
            return client.post(f"/v1/admin/{operation}", json=question, headers=bearer(ADMIN_TOKEN))

        def decide():
            return client.post("/v1/what-if", json={"fact": FACT})

        def live():
            return client.get("/health").json()["fingerprints"]

        first, revision = live(), admin("policy").json()["revision"]
        admin("review", text="realism = 2")

        limit.write_text("import os\nos._exit(1)")
        refusal = admin("reload").json()
        assert "died" in refusal["error"] and live() == first

        # Its successor must not pick up the bad file.
        workers = [c for c in psutil.Process(process.pid).children() if "Loky" in str(c.cmdline())]
        workers[0].kill()
        if (response := decide()).status_code != 200:
            assert (response.json()["code"], response.headers["Retry-After"]) == (
                "worker_lost",
                "1",
            )
        assert decide().json()["outcome"] == "refused"

        def keep_asking():
            outcomes = []
            while not done.is_set():
                outcomes.append(decide().json().get("outcome"))
                time.sleep(0.02)
            return [*outcomes, decide().json().get("outcome")]

        limit.write_text("LEAST = 30_000  # lowered")
        done = threading.Event()
        with ThreadPoolExecutor(4) as pool:
            clients = [pool.submit(keep_asking) for _ in range(4)]
            try:
                process.send_signal(signal.SIGHUP)
                wait_until(lambda: live()["model"] != first["model"])
            finally:
                done.set()
        for outcomes in (one.result() for one in clients):
            assert set(outcomes) == {"refused", "approved"} and outcomes[-1] == "approved"
            assert outcomes == sorted(outcomes, reverse=True)

        assert admin("save", text="realism = 2", revision=revision).json()["in_force"]
        assert decide().json()["outcome"] == "approved"  # the draft's older model stayed behind
        counts = metrics(client)
        assert (counts["reloads_total", "accepted"], counts["reloads_total", "refused"]) == (1, 1)

    lines = (tmp_path / "log").read_text().partition("edited at")[2].splitlines()[1:]
    assert all(re.match(r"\S+ \S+ [A-Z]+ \[([0-9a-f]{16}|-)\] ", line) for line in lines)
    assert any(f"[{refusal['request_id']}] The reload was refused" in line for line in lines)
