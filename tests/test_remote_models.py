"""Models behind a server or in an MLflow folder, and what an outage does."""

import json
import os
import pickle
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.error import HTTPError

import catboost
import httpx
import lightgbm
import numpy as np
import pandas as pd
import psutil
import pytest
import xgboost
from sklearn.linear_model import LogisticRegression
from support import chance, fit_pipeline, is_approved, make_loans, merit

import counterfoil as cf
from counterfoil.files import load_model
from counterfoil.model import ModelUnavailableError, RemoteModel, calls

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

LOANS = make_loans(400)
NUMBERS = LOANS[["income", "debt", "job_years"]]
REFUSED = LOANS[merit(LOANS) < 0].head(8)
UNPINNED = {"pip_requirements": []}  # MLflow would find them out in another process


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses between retries, which are noted and not waited for."""
    noted = []
    monkeypatch.setattr(calls, "sleep", noted.append)
    return noted


@contextmanager
def serving(reply):
    """A server whose `reply(path, body, headers)` is a JSON value or an error status."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            answer = reply(self.path, json.loads(body or "null"), self.headers)
            is_error = isinstance(answer, int)
            self.send_response(answer if is_error else 200)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(json.dumps({"error": "no"} if is_error else answer).encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def scoring(function):
    def reply(path, body, _):
        assert path == "/invocations"
        output = function(pd.DataFrame(**body["dataframe_split"]))
        if isinstance(output, pd.DataFrame):
            return {"predictions": output.to_dict("records")}
        return output if isinstance(output, int) else {"predictions": output.tolist()}

    return reply


def test_a_real_mlflow_server(tmp_path):
    import mlflow.sklearn

    data = LOANS.assign(income=LOANS.income + 1 / 3)
    model = fit_pipeline(data, is_approved(data))
    mlflow.sklearn.save_model(
        model,
        tmp_path / "model",
        signature=mlflow.models.infer_signature(data),
        serialization_format="cloudpickle",
        **UNPINNED,
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "mlflow", "models", "serve", "-m", tmp_path / "model"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    server = subprocess.Popen(
        [*command, "--env-manager", "local", "--host", "127.0.0.1", "--port", str(port)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
    )
    try:
        while server.poll() is None:
            with suppress(httpx.TransportError):
                httpx.get(f"http://127.0.0.1:{port}/ping")
                break
            time.sleep(0.3)
        explainer = cf.Explainer(load_model(f"http://127.0.0.1:{port}"), data)
        facts = data[model.predict(data) == "refused"].head(5)
        best = explainer.explain_many(facts, "approved").best
        assert model.predict(best).tolist() == ["approved"] * 5
        with pytest.raises(cf.ModelError, match="'income' is missing") as caught:
            explainer.explain(facts[:1].assign(income=np.nan), "approved")
        assert not isinstance(caught.value, ModelUnavailableError)
    finally:
        for process in [*psutil.Process(server.pid).children(recursive=True), server]:
            process.kill()
        server.wait()
    with pytest.raises(ModelUnavailableError, match="unavailable"):
        explainer.explain(facts[:1], "approved")


@pytest.mark.parametrize("flavour", ["sklearn", "xgboost", "lightgbm", "catboost", "pyfunc"])
def test_an_mlflow_folder(flavour, tmp_path):
    import mlflow

    class Scorecard(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input):
            return (model_input.income - model_input.debt > 40_000).astype(int)

    rows, labels = NUMBERS.astype(float), (merit(LOANS) > 0).astype(int)
    options = {"signature": mlflow.models.infer_signature(rows), **UNPINNED}
    if flavour == "pyfunc":
        mlflow.pyfunc.save_model(tmp_path / "m", python_model=Scorecard(), **options)
        with pytest.raises(cf.ModelError, match="--allow-pickle"):
            load_model(tmp_path / "m")
    else:
        model = {
            "sklearn": LogisticRegression(max_iter=500),
            "xgboost": xgboost.XGBClassifier(n_estimators=5),
            "lightgbm": lightgbm.LGBMClassifier(n_estimators=9, verbose=-1),
            "catboost": catboost.CatBoostClassifier(9, verbose=0, allow_writing_files=False),
        }[flavour].fit(rows.to_numpy(), labels)  # only the signature names the columns
        getattr(mlflow, flavour).save_model(model, tmp_path / "m", **options)
    own, sample = mlflow.pyfunc.load_model(tmp_path / "m"), LOANS.iloc[:, ::-1]
    for given in (load_model(tmp_path / "m", allow_pickle=flavour == "pyfunc"), own):
        batch = cf.Explainer(given, sample).explain_many(sample[:20], 1)
        assert [e.fact.outcome for e in batch] == list(own.predict(rows[:20]))
        assert set(own.predict(batch.best[list(rows)].astype(float))) == {1}


def tensor(name, datatype, shape, data=None):
    described = {"name": name, "datatype": datatype, "shape": list(shape)}
    return described if data is None else described | {"data": np.ravel(data).tolist()}


@pytest.mark.parametrize("inputs", ["matrix", "columns", "undescribed"])
def test_the_open_inference_protocol(inputs):
    data = NUMBERS if inputs == "matrix" else LOANS[["guarantor", "home", *NUMBERS]]
    model = fit_pipeline(data, is_approved(LOANS))
    kinds = {"home": "BYTES", "guarantor": "BOOL", "job_years": "INT32"}
    described = {
        "matrix": [tensor("x", "FP32", [-1, 3])],
        "columns": [tensor(name, kinds.get(name, "FP64"), [-1, 1]) for name in list(data)[::-1]],
        "undescribed": [],
    }[inputs]

    def reply(path, body, _):
        if path == "/v2/models/loans/versions/2":
            return {"name": "loans", "platform": "", "inputs": described, "outputs": []}
        assert path == "/v2/models/loans/versions/2/infer"
        for sent, wanted in zip(body["inputs"], described, strict=False):
            assert (sent["datatype"], sent["shape"][1:]) == (
                wanted["datatype"],
                wanted["shape"][1:],
            )
        sent = {t["name"]: np.reshape(t["data"], (t["shape"][0], -1)) for t in body["inputs"]}
        cells = sent["x"].T if inputs == "matrix" else [sent[name][:, 0] for name in data]
        rows = pd.DataFrame(dict(zip(data, cells, strict=True)))
        label = tensor("label", "BYTES", [len(rows), 1], model.predict(rows))
        return {"outputs": [label, tensor("p", "FP64", [len(rows), 2], model.predict_proba(rows))]}

    with serving(reply) as address:
        explainer = cf.Explainer(f"{address}/v2/models/loans/versions/2/infer", data)
        batch = pickle.loads(pickle.dumps(explainer)).explain_many(data[:10], "approved")
    assert [e.fact.score for e in batch] == pytest.approx(model.predict_proba(data[:10])[:, 0])
    assert set(model.predict(batch.best[list(data)])) == {"approved"}


def test_one_of_several_outputs_is_chosen_by_name():
    def both(rows):
        return pd.DataFrame({"limit": rows.income / 4, "chance": chance(rows)})

    with serving(scoring(both)) as address:
        with pytest.raises(cf.ModelError, match=r"several outputs: 'limit', 'chance'.*#output="):
            cf.Explainer(address, LOANS)
        best = cf.Explainer(f"{address}#output=chance", LOANS).explain_many(REFUSED, 1).best
    assert (chance(best) > 0.5).sum() == len(REFUSED)


def test_calls_keep_to_their_limits_and_change_no_answer():
    sizes, running, together = [], threading.Semaphore(3), threading.Barrier(3, timeout=60)

    def limited(rows):
        assert running.acquire(blocking=False)
        sizes.append(len(rows))
        if len(sizes) <= 3:
            together.wait()
        running.release()
        return chance(rows)

    remote = RemoteModel(limited, max_rows=50, concurrency=3, retries=0, timeout=None)
    best = cf.Explainer(remote, LOANS).explain_many(REFUSED, 1).best
    assert max(sizes) == 50
    assert best.equals(cf.Explainer(chance, LOANS).explain_many(REFUSED, 1).best)


@pytest.mark.parametrize(
    "error",
    [
        ConnectionResetError(),
        HTTPError("", 503, "", {}, None),
        httpx.ReadTimeout(""),
        RuntimeError("the scoring service is down"),
    ],
    ids=repr,
)
def test_a_bare_function_is_retried_and_its_outage_is_no_fault_of_the_data(error, waits):
    failures = []

    def flaky(rows):
        if failures:
            rows["income"] = 0  # a retry must not get these rows again
            raise failures.pop()
        return chance(rows)

    explainer = cf.Explainer(flaky, LOANS)
    expected = explainer.explain_many(REFUSED, 1).best
    for count in (1, 4):
        failures[:] = [error] * count
        assert explainer.explain_many(REFUSED, 1).best.equals(expected)
    failures[:], waits[:] = [error] * 100, []
    with pytest.raises(ModelUnavailableError, match=r"after 6 tries.*not at fault"):
        explainer.explain_many(REFUSED, 1)
    assert waits == pytest.approx([0.25, 0.5, 1, 2, 4], rel=0.21)


def test_a_server_is_left_alone_for_as_long_as_it_asks(waits):
    failures = [HTTPError("", 429, "", {"Retry-After": "7"}, None)]

    def busy(rows):
        if failures:
            raise failures.pop()
        return chance(rows)

    cf.Explainer(busy, LOANS)
    assert waits == [7]


def test_a_call_that_hangs_times_out():
    released = threading.Event()
    with pytest.raises(ModelUnavailableError, match="TimeoutError, after 2 tries"):
        cf.Explainer(RemoteModel(lambda _: released.wait(), timeout=0.05, retries=1), LOANS)
    released.set()


def test_a_status_of_500_is_the_rows_fault_only_if_others_work():
    down = []

    def fussy(rows):
        return 500 if down or (rows.home == "boat").any() else chance(rows)

    with serving(scoring(fussy)) as address:
        explainer = cf.Explainer(address, LOANS)
        with pytest.raises(cf.ModelError, match=r"HTTP 500.*'home' = 'boat'"):
            explainer.explain(REFUSED[:1].assign(home="boat"), 1)
        down.append(True)
        with pytest.raises(ModelUnavailableError, match="HTTP 500"):
            explainer.explain(REFUSED[:1], 1)


@pytest.mark.parametrize(
    ("status", "advice"),
    [
        (401, "COUNTERFOIL_MODEL_TOKEN"),
        (404, "/invocations"),
        (413, "max_rows"),
        (307, "redirects"),
    ],
)
def test_a_refusal_says_what_to_do_and_shows_no_secret(status, advice):
    paths = []
    with (
        serving(lambda path, *_: paths.append(path) or status) as address,
        pytest.raises(ModelUnavailableError, match=advice) as caught,
    ):
        cf.Explainer(address.replace("//", "//me:secret@") + "/score?key=secret", LOANS)
    assert paths == ["/score?key=secret"]
    assert "secret" not in str(caught.value)


def test_the_token_comes_from_the_environment(monkeypatch):
    monkeypatch.setenv("COUNTERFOIL_MODEL_TOKEN", "sesame")

    def guarded(path, body, headers):
        is_known = headers["Authorization"] == "Bearer sesame"
        return scoring(chance)(path, body, headers) if is_known else 401

    with serving(guarded) as address:
        assert cf.Explainer(address, LOANS).explain(REFUSED[:1], 1).found


@pytest.mark.parametrize(
    ("ending", "message"),
    [("#max_row=5", "Did you mean 'max_rows'"), ("#timeout=soon", "seconds"), (":x", "looks like")],
)
def test_a_bad_address_is_named(ending, message):
    with pytest.raises(cf.SettingsError, match=message):
        load_model(f"http://127.0.0.1{ending}")
