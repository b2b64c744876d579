import shutil
import tomllib

import pytest
from browsing import link, press
from playwright.sync_api import sync_playwright
from serving import ADMIN_TOKEN, POLICY, applications, serving
from support import fit_pipeline, is_approved, need

import counterfoil as cf

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def lender():
    rows = applications()
    return cf.Explainer(fit_pipeline(rows, is_approved(rows)), rows, policy=tomllib.loads(POLICY))


@pytest.fixture(scope="session")
def client(lender):
    with serving(lender) as client:
        yield client


@pytest.fixture
def policy_file(tmp_path):
    path = tmp_path / "policy.toml"
    path.write_text(POLICY, encoding="utf-8")
    return path


@pytest.fixture
def administered(lender, policy_file):
    with serving(lender, policy_file, admin_token=ADMIN_TOKEN) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    need(path := shutil.which("chromium"), "needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a page, whose `sent` are its requests. No page may throw or ask another host."""
    contexts, faults = [], []

    def visit(client, path="", width=1280, locale="en-GB", **options):
        viewport, home = {"width": width, "height": 800}, str(client.base_url.join("/"))
        contexts.append(browser.new_context(viewport=viewport, locale=locale, **options))
        page = contexts[-1].new_page()
        page.sent = []
        page.on("request", lambda request: page.sent.append(request))
        page.on("request", lambda r: home in r.url or faults.append(r.url))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.goto(home + path)
        page.get_by_role("heading", level=1).wait_for()
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def results(visit, client):
    """The person's page, with the options for the usual case."""
    page = visit(client, link())
    press(page, "Show my options")
    return page
