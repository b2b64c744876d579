"""A small lender's service on a free loopback port, for the tests of the API and the pages."""

import os
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import httpx
import uvicorn
from support import make_loans

from counterfoil.service import server
from counterfoil.service.app import create_app
from counterfoil.service.guard import Access
from counterfoil.service.operations import Operations
from counterfoil.service.workers import Workers

TOKEN, ADMIN_TOKEN = "token-for-the-people", "token-for-the-administrator"
MARKUP = '<img src=x onerror="document.title=1">'
RARE = "lighthouse"

POLICY = """\
# Agreed with the credit committee.
contact = { en = "Write to the review desk.", de = "Schreiben Sie der Prüfstelle." }

[outcome]
favourable = "approved"
labels.approved = { en = "approved", de = "bewilligt" }
labels.refused = { en = "refused", de = "abgelehnt" }

[features.age]
required = true

[features.income]
label = { en = "yearly income", de = "das Jahreseinkommen" }
description = { en = "Before tax.", de = "Vor Steuern." }
unit = "EUR"
max = 150000  # the highest that we have verified
step = 100

[features.debt]
label = { en = "other debt", de = "die Verschuldung" }
"""

FACT = {
    "age": 41,
    "sex": "f",
    "school": "school",
    "school_years": 12,
    "job_years": 6,
    "income": 38_250,
    "debt": 7_313,
    "home": MARKUP,
    "guarantor": False,
    "town": "Town 3",
}


def applications():
    """With markup in a category, a category of two people, and a long list."""
    rows = make_loans()
    rows["home"] = rows["home"].replace("parents", MARKUP)
    rows.loc[:1, "home"] = RARE
    return rows.assign(town=[f"Town {k % 30}" for k in range(len(rows))])


def serving(explainer, policy_file=None, workers=0, **access):
    """Yields a client, whose `base_url` is the service's."""
    workers = Workers(Operations(explainer), workers)
    return running(create_app(workers, Access(**access), policy_file))


@contextmanager
def running(app):
    with server.reserve("127.0.0.1", 0) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        service = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        thread = threading.Thread(target=service.run, args=([listener],), daemon=True)
        thread.start()
        try:
            wait_until(lambda: service.started)
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                yield client
        finally:
            service.should_exit = True
            thread.join(60)


@contextmanager
def command(folder, *arguments, **environment):
    """Runs the command line until it is ready. Yields a client and the process."""
    log = folder / "log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "counterfoil", *arguments, "--port", "0"],
            cwd=folder,
            env=os.environ | {"COUNTERFOIL_ADMIN_TOKEN": ADMIN_TOKEN} | environment,
            stdout=output,
            stderr=output,
        )
    try:
        wait_until(lambda: "Ready at" in log.read_text() or process.poll() is not None, 240)
        ready = re.search(r"Ready at (\S+)", log.read_text())
        assert ready, log.read_text()
        with httpx.Client(base_url=ready[1], timeout=120, trust_env=False) as client:
            yield client, process
    finally:
        process.terminate()
        process.wait(60)


def wait_until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "waited in vain"
        time.sleep(0.02)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}
