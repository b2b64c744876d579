"""The queue, the worker processes, and the command from start to stop."""

import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed

import psutil
import pytest
from serving import ADMIN_TOKEN, FACT, bearer, command, serving, wait_until
from support import chance

import counterfoil as cf
from counterfoil.service import limits, server

SLOW, DEADLY, FAULTY = 70_001, 70_002, 70_003  # debts that the models below react to

MODEL = f"""
import os, pathlib, time, warnings

def decide(rows):
    if (rows["debt"] == {DEADLY}).any():
        os._exit(1)
    if (rows["debt"] == {FAULTY}).any():
        warnings.warn(f"odd: {{rows['debt'].max()}}")
        raise ValueError(rows["debt"].max())
    if (rows["debt"] == {SLOW}).any():
        pathlib.Path("under way").touch()
        time.sleep(0.5)
    return (rows["income"] - rows["debt"] > 45_000).map({{True: "approved", False: "refused"}})
"""


def what_if(client, debt):
    return client.post("/v1/what-if", json={"fact": FACT | {"debt": debt}})


@pytest.fixture
def held(loans):
    """An explainer whose model waits at one debt. Its event cannot be pickled."""
    release = threading.Event()

    def model(rows):
        if (rows["debt"] == SLOW).any():
            release.wait(30)
        return chance(rows)

    yield cf.Explainer(model, loans), release
    release.set()


def test_a_full_queue_refuses_at_once_and_the_rest_are_answered(held, monkeypatch):
    explainer, release = held
    monkeypatch.setattr("counterfoil.service.workers.QUEUE_PLACES", 2)
    with serving(explainer) as client, ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(what_if, client, SLOW) for _ in range(4)]
        first = next(as_completed(calls)).result()
        assert (first.json()["code"], first.headers["Retry-After"]) == ("busy", "1")
        assert client.get("/health").status_code == 200
        release.set()
        assert sorted(call.result().status_code for call in calls) == [200, 200, 200, 503]


def test_a_model_that_hangs_fails_one_request(held, monkeypatch):
    with serving(held[0]) as client:
        with monkeypatch.context() as patch:
            patch.setattr(limits, "REQUEST_SECONDS", 0.2)
            assert what_if(client, SLOW).json()["code"] == "timed_out"
        assert what_if(client, 0).status_code == 200


def test_a_model_that_cannot_be_copied_is_refused_with_the_way_out(held):
    with pytest.raises(cf.ModelError, match="--workers 0"):
        serving(held[0], workers=1)


def test_a_process_that_hangs_is_killed_and_replaced(loans, monkeypatch):
    def model(rows):
        time.sleep(60 * (rows["debt"] == SLOW).any())
        return rows["income"] > 45_000

    with serving(cf.Explainer(model, loans), workers=1) as client:
        before = set(psutil.Process().children())
        with monkeypatch.context() as patch:
            patch.setattr(limits, "REQUEST_SECONDS", 0.2)
            assert what_if(client, SLOW).json()["code"] == "timed_out"
        assert len(before - set(psutil.Process().children())) == 1
        assert what_if(client, 0).status_code == 200


def test_no_kernel_is_left_to_compile_during_a_request():
    """In a process of its own, as other tests would have run them all."""
    script = """
import gc
from counterfoil._jit.tuned.kernel import Kernel
from counterfoil.service.compiling import compile_search
compile_search()
for one in gc.get_objects():
    if isinstance(one, Kernel) and not one.inner and not one.signatures:
        print(one.__module__ + ":" + one.__name__)
"""
    cold = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    left = {name.partition(":")[2] for name in cold if "counterfoil" in name}
    # These serve pipelines and trees, and compile while such a model is warmed up.
    assert left == {"_assemble", "sum_leaves", "sum_both_ways", "mix_both_ways", "sum_trees"}


def test_a_port_in_use_is_named():
    with server.reserve("127.0.0.1", 0) as taken, pytest.raises(cf.CounterfoilError, match="port"):
        server.reserve("127.0.0.1", taken.getsockname()[1])


def test_the_command_from_start_to_stop(tmp_path, loans):
    (tmp_path / "lender.py").write_text(MODEL)
    (tmp_path / "policy.toml").write_text("")
    loans.to_csv(tmp_path / "sample.csv", index=False)
    options = "--model lender.py:decide --data sample.csv --policy policy.toml --workers 2"
    options += " --rival lender.py:decide"
    with command(tmp_path, "serve", *options.split()) as (client, process):

        def explain(debt):
            return client.post("/v1/explain", json={"fact": FACT | {"debt": debt}, "n": 2})

        def admin(operation, **question):
            return client.post(f"/v1/admin/{operation}", json=question, headers=bearer(ADMIN_TOKEN))

        debts = range(1_000, 17_000, 1_000)
        in_turn = [explain(debt).json() for debt in debts]
        with ThreadPoolExecutor(16) as pool:
            assert [response.json() for response in pool.map(explain, debts)] == in_turn
        assert all(answer["foils"][0]["rivals"] == 1 for answer in in_turn)

        assert explain(FAULTY).json()["code"] == "model_failed"
        assert explain(DEADLY).json()["code"] == "worker_lost"
        assert [explain(debt).json() for debt in debts[:2]] == in_turn[:2]

        admin("save", text="language = 'de'", revision=admin("policy").json()["revision"])
        assert all("Entscheidung" in explain(debt).json()["text"] for debt in debts[:2])

        client.get(f"/?debt={FAULTY}")
        workers = psutil.Process(process.pid).children()
        with ThreadPoolExecutor(1) as pool:
            last = pool.submit(what_if, client, SLOW)
            wait_until((tmp_path / "under way").exists)
            process.send_signal(signal.SIGINT)
            assert last.result().status_code == 200
        assert process.wait(60) == 0

    wait_until(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers), 20)
    log = (tmp_path / "log").read_text()
    assert "ValueError" in log and "Traceback" not in log
    assert str(FAULTY) not in log and str(FACT["income"]) not in log


def test_the_demo_serves_examples_that_can_be_explained(tmp_path):
    with command(tmp_path, "demo", "credit", "--serve", "--workers", "0") as (client, process):
        assert not psutil.Process(process.pid).children()
        form = client.get("/v1/schema").json()
        assert "real loans" in form["introduction"]
        assert client.post("/v1/explain", json=form["examples"][0]).json()["found"]
        assert "<title>Counterfoil" in client.get("/").text
