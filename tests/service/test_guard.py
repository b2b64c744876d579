"""Hosts, origins and tokens."""

import pytest
from serving import ADMIN_TOKEN, TOKEN, bearer, serving

from counterfoil import SettingsError
from counterfoil.service.guard import Access


@pytest.fixture(scope="module")
def public(lender):
    with serving(lender, hosts=("why.example",), token=TOKEN) as client:
        yield client


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "why.example", "Origin": "https://why.example"}, 200),
        ({"Origin": "https://why.example"}, 200),  # a proxy that rewrites the host
        ({"Host": "why.example:8443", "Origin": "https://why.example:8443"}, 200),
        ({"Host": "why.example", "Origin": "https://why.example:8443"}, 200),  # or drops the port
        ({"Origin": "https://why.example:9", "Sec-Fetch-Site": "same-site"}, 403),
        ({"Host": "why.example:8443", "Origin": "https://why.example:9"}, 403),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin(public, headers, status):
    assert public.get("/v1/schema", headers=headers | bearer(TOKEN)).status_code == status


def test_the_api_needs_the_token_but_the_page_and_health_do_not(public):
    for headers in ({}, bearer("wrong"), bearer(TOKEN[:-1]), {"Authorization": b"Bearer \xe4"}):
        assert public.get("/v1/schema", headers=headers).status_code == 401
        assert public.post("/v1/explain", headers=headers, json={}).status_code == 401
    assert public.get("/").status_code == 200
    assert public.get("/health").json()["status"] == "ok"


def test_probes_may_use_any_name_but_the_metrics_need_the_token(public):
    own = {"Host": "container.example:8000"}
    assert public.get("/health", headers=own).status_code == 200
    assert public.get("/metrics", headers=own).status_code == 401
    assert public.get("/metrics", headers=own | bearer(TOKEN)).status_code == 200


def test_administration_is_off_without_its_token(public):
    response = public.post("/v1/admin/policy", json={}, headers=bearer(TOKEN))
    assert response.status_code == 403
    assert "COUNTERFOIL_ADMIN_TOKEN" in response.json()["error"]


def test_the_peoples_token_does_not_open_administration(lender, policy_file):
    with serving(lender, policy_file, token=TOKEN, admin_token=ADMIN_TOKEN) as client:
        for token, status in ((TOKEN, 401), (ADMIN_TOKEN, 200)):
            response = client.post("/v1/admin/policy", json={}, headers=bearer(token))
            assert response.status_code == status


@pytest.mark.parametrize("path", ["/", "/page/person/main.js", "/v1/schema", "/nowhere"])
def test_every_reply_has_the_strict_headers(public, path):
    headers = public.get(path).headers
    assert headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    ("access", "cause"),
    [
        ({"hosts": ("0.0.0.0",)}, "COUNTERFOIL_TOKEN"),
        ({"hosts": ("",)}, "COUNTERFOIL_TOKEN"),
        ({"hosts": ("127.0.0.1", "why.example")}, "COUNTERFOIL_TOKEN"),
        ({"token": "short"}, "at least 16"),
        ({"token": TOKEN, "admin_token": TOKEN}, "equal"),
    ],
)
def test_an_unsafe_set_up_is_refused(access, cause):
    with pytest.raises(SettingsError, match=cause):
        Access(**access)
