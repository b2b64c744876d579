"""Overhead, throughput and memory of `counterfoil serve` on the Adult data.

    python benchmarks/service.py DATA_FOLDER [overhead] [throughput] [memory] [crowd]

It starts its own server on a free loopback port, and stops it again. In `crowd`, 100 clients ask it
while its model is replaced and one of its workers is killed.
"""

import argparse
import http.client
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import cycle, islice
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

os.environ["OMP_NUM_THREADS"] = "1"  # as in the service's workers

import joblib
import numpy as np
import pandas as pd
import psutil
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from counterfoil.cli import inputs

CLIENTS, CROWD, WANTED = 32, 100, ">50K"


def prepare(data, folder):
    """Writes the model and its sample. Returns held-out facts that lack the wanted outcome."""
    rows = pd.read_csv(data / "adult.csv.gz", skipinitialspace=True).drop(columns="fnlwgt")
    labels = rows.pop("Salary")
    rows = rows.replace("?", "not stated")
    train, test, known, _ = train_test_split(rows, labels, test_size=0.3, random_state=0)
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer(
        (categories, make_column_selector(dtype_exclude="number")), remainder="passthrough"
    )
    model = make_pipeline(encoder, LGBMClassifier(n_jobs=1, verbose=-1)).fit(train, known)
    joblib.dump(model, folder / "model.joblib")
    retrained = clone(model).set_params(lgbmclassifier__n_estimators=120).fit(train, known)
    joblib.dump(retrained, folder / "retrained.joblib")
    train.to_csv(folder / "sample.csv", index=False)
    return test[model.predict(test) != WANTED].to_dict("records")


@contextmanager
def server(folder):
    options = "--model model.joblib --allow-pickle --data sample.csv --port 0"
    command = [sys.executable, "-m", "counterfoil", "serve", *options.split()]
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            port = int(re.search(r":(\d+)/", process.stdout.readline())[1])
            own = psutil.Process(process.pid)
            spent = [sum(p.cpu_times()[:2]) for p in (own, *own.children())]
            print(
                f"Ready after {time.perf_counter() - start:.1f} s. Processor time: "
                f"{spent[0]:.1f} s in the server, beside {max(spent[1:]):.1f} s in a worker"
            )
            wait_until(lambda: has_all_workers(port))
            yield port, own
        finally:
            process.terminate()


def connect(port):
    return closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60))


def get(port, path):
    with connect(port) as connection:
        connection.request("GET", path)
        return connection.getresponse().read().decode()


def has_all_workers(port):
    return f"counterfoil_workers {min(joblib.cpu_count(), 4)}.0" in get(port, "/metrics")


def wait_until(condition):
    """Returns the seconds that it took."""
    start = time.perf_counter()
    while not condition():
        assert time.perf_counter() - start < 300, "waited in vain"
        time.sleep(0.2)
    return time.perf_counter() - start


def ask(connection, fact):
    connection.request("POST", "/v1/explain", json.dumps({"fact": fact, "target": WANTED}).encode())
    response = connection.getresponse()
    body = response.read()
    assert response.status == 200, body
    return body


def ask_all(port, facts, clients):
    """The answers in order, and how many came per second."""

    def client(k):
        with connect(port) as connection:
            return [ask(connection, fact) for fact in facts[k::clients]]

    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        parts = list(pool.map(client, range(clients)))
    rate = len(facts) / (time.perf_counter() - start)
    return [parts[i % clients][i // clients] for i in range(len(facts))], rate


def overhead(port, facts, folder):
    model, reader = str(folder / "model.joblib"), inputs.reader(None, None, None)
    explainer = inputs.explainer(model, folder / "sample.csv", None, True, reader)
    explainer.explain(facts[-1], WANTED, n=10)
    library, served = [], []
    with connect(port) as connection:
        for fact in facts[:300]:
            start = time.perf_counter()
            explanation = explainer.explain(fact, WANTED)
            middle = time.perf_counter()
            body = ask(connection, fact)
            library.append(1_000 * (middle - start))
            served.append(1_000 * (time.perf_counter() - middle))
            assert json.loads(body) == json.loads(explanation.to_json())
    extra = [b - a for a, b in zip(library, served, strict=True)]
    print(
        f"Median: library {median(library):.1f} ms, HTTP {median(served):.1f} ms. "
        f"HTTP adds {median(extra):.1f} ms (mean {mean(extra):.1f} ms)"
    )


def throughput(port, facts):
    in_turn, alone = ask_all(port, facts[:960], 1)
    at_once, together = ask_all(port, facts[:960], CLIENTS)
    print(
        f"1 client: {alone:.0f}/s. {CLIENTS} clients: {together:.0f}/s, "
        f"{together / alone:.2f} times. Identical answers: {in_turn == at_once}"
    )


def memory(port, facts, process):
    endless = cycle(facts)
    for done in range(1_000, 10_001, 1_000):
        ask_all(port, list(islice(endless, 1_000)), CLIENTS)
        # The proportional set size counts a library that all of them share only once.
        parts = [p.memory_full_info() for p in (process, *process.children(recursive=True))]
        pss, rss = (sum(getattr(part, key) for part in parts) / 1e6 for key in ("pss", "rss"))
        print(f"After {done:,} requests: {pss:.0f} MB PSS, {rss:.0f} MB RSS", flush=True)


def crowd(port, facts, process, folder):
    """Each client asks again as soon as it has its answer, and retries only if it is told to."""
    done, statuses, waits = threading.Event(), [], []

    def client(k):
        with connect(port) as connection:
            for fact in cycle(facts[k::CROWD]):
                body, start = (
                    json.dumps({"fact": fact, "target": WANTED}).encode(),
                    time.monotonic(),
                )
                while True:
                    connection.request("POST", "/v1/explain", body)
                    (response := connection.getresponse()).read()
                    statuses.append(response.status)
                    if response.status == 200:
                        break
                    time.sleep(int(response.headers["Retry-After"]))
                waits.append(time.monotonic() - start)
                if done.is_set():
                    return

    def model():
        return json.loads(get(port, "/health"))["fingerprints"]["model"]

    first, start = model(), time.perf_counter()
    with ThreadPoolExecutor(CROWD) as pool:
        clients = [pool.submit(client, k) for k in range(CROWD)]
        try:
            time.sleep(5)
            (folder / "retrained.joblib").replace(folder / "model.joblib")
            process.send_signal(signal.SIGHUP)
            swap = wait_until(lambda: model() != first)
            wait_until(lambda: has_all_workers(port))
            next(p for p in process.children() if "LokyProcess" in str(p.cmdline())).kill()
            wait_until(lambda: not has_all_workers(port))
            mend = wait_until(lambda: has_all_workers(port))
            time.sleep(5)
        finally:
            done.set()
    lost = sum(one.exception() is not None for one in clients)
    middle, high, most = np.quantile(waits, [0.5, 0.99, 1])
    print(
        f"{CROWD} clients for {time.perf_counter() - start:.0f} s: {len(waits):,} answers, {lost} "
        f"lost. Statuses: {dict(Counter(statuses))}. Seconds to an answer: median {middle:.2f}, "
        f"99% {high:.1f}, most {most:.1f}. "
        f"New model after {swap:.0f} s, new worker after {mend:.0f} s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["overhead", "throughput", "memory"])
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        facts = prepare(arguments.data, folder := Path(name))
        with server(folder) as (port, process):
            if "overhead" in arguments.parts:
                overhead(port, facts, folder)
            if "throughput" in arguments.parts:
                throughput(port, facts)
            if "memory" in arguments.parts:
                memory(port, facts, process)
            if "crowd" in arguments.parts:
                crowd(port, facts, process, folder)


if __name__ == "__main__":
    main()
