"""A client, a wiretap and the attested service, whose evidence each test may falsify."""

import json
import pickle
from datetime import UTC, datetime
from secrets import token_bytes
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from attesting import CANARY, DAY, revocation_list, wiretap
from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from serving import running

import counterfoil as cf
from counterfoil.customers import Keys, Receipt, make_link
from counterfoil.service.attested import create_attested_app
from counterfoil.service.guard import Access
from counterfoil.service.operations import OPERATIONS, Operations
from counterfoil.service.relay import create_relay
from counterfoil.service.workers import Workers
from counterfoil.trust import Client, TrustError, binding, channel
from counterfoil.trust.attester import Attester, launch_on_tpm
from counterfoil.trust.documents import Challenge
from counterfoil.trust.verification import verify


@pytest.fixture(scope="module")
def server(explainer):
    attester = SimpleNamespace()
    app = create_attested_app(Workers(Operations(explainer), 0), Access(), attester)
    with running(app) as http:
        yield attester, http


@pytest.fixture
def service(server, tpm, trust, files):
    attester, http = server

    def use(real, falsify=lambda evidence: evidence):
        attester.key, attester.evidence = real.key, lambda asked: falsify(real.evidence(asked))
        return real

    def launch(manifest=trust.manifest, tpm=tpm):
        return use(launch_on_tpm(manifest, files.data, tpm, 15).attester)

    def connect(trust=trust):
        return Client(url, trust, allow_simulator=True)

    def refused(cause, trust=trust):
        with pytest.raises(TrustError, match=cause):
            connect(trust).explain({"income": CANARY})
        assert wire.count(b"POST ") == wire.count(b"POST /v1/evidence ") > 0

    with wiretap(http.base_url.port) as (url, wire):
        yield SimpleNamespace(
            use=use, launch=launch, connect=connect, refused=refused, url=url, wire=wire, http=http
        )


def changed(document, **changes):
    return document.model_copy(update=changes)


def with_proof(**changes):
    return lambda e: changed(
        e, proof=changed(e.proof, **{k: edit(getattr(e.proof, k)) for k, edit in changes.items()})
    )


def test_the_verbs_answer_as_the_explainer_does(service, explainer, fact):
    service.launch()
    row, wishes = dict(fact.iloc[0]), cf.Preferences(max_changes=2)
    with service.connect() as client:
        target = cf.Target("approved", probability=0.7)
        local = explainer.explain(fact, target, n=2, preferences=wishes)
        for form in (fact, fact.iloc[0], row, pl.from_pandas(fact)):
            remote = client.explain(form, target, n=2, preferences=wishes)
            assert remote.found
            assert str(remote) == str(local)
        assert client.what_if(fact, {"income": 140_000}).reached
        assert str(client.minimize(fact)) == str(explainer.minimize(fact))
        assert client.interview().question == explainer.interview().question
        assert set(client.attributions(fact).contributions) == set(explainer.features)
        assert client.withhold(fact, ["debt"]).withheld == ["debt"]
        assert client.sharing(fact, ["debt"]).scenarios
        assert client.explain_withholding(fact, ["debt"]).found
        assert len(client.schema().features) == len(explainer.features)
        assert "no hardware protection" in repr(client)
        with pytest.raises(cf.CounterfoilError, match="income"):
            client.explain(row | {"income": f"about {CANARY}"})
    assert service.wire.count(b"POST /v1/evidence") == 1
    assert b"income" not in service.wire
    assert str(CANARY).encode() not in service.wire


def test_a_dialogue_goes_as_it_does_locally(service, explainer, fact):
    service.launch()
    with service.connect() as client:
        remote, local = (
            party.explain(fact, preferences={"max_changes": 2}) for party in (client, explainer)
        )
        texts = {str(remote)}
        for turn in (
            {"preferences": {"features": {"income": {"immutable": True}}}, "n": 2},
            {"others": True},
            {"preferences": {"features": {"income": None}}, "target": cf.Target("approved", 0.8)},
        ):
            remote, local = remote.refine(**turn), local.refine(**turn)
            assert str(remote) == str(local)
            texts.add(str(remote))
    assert len(texts) == 4 and pickle.loads(pickle.dumps(remote)).foils == remote.foils


def test_missing_values_are_null_and_withheld_ones_stay_here(service):
    service.launch()
    sent = []
    with service.connect() as client:
        client.call = lambda operation, body: sent.append(json.loads(body)) or (200, b"{}")
        client.withhold({"a": np.float32("nan"), "b": np.int8(3), "c": CANARY}, ["c"])
    assert sent == [{"fact": {"a": None, "b": 3}, "withheld": ["c"]}]


def test_a_simulator_needs_consent(service, trust):
    with pytest.raises(TrustError, match="no hardware protection"):
        Client(service.url, trust)
    assert not service.wire


@pytest.mark.parametrize("part", ["model", "policy", "code"])
def test_a_changed_service(service, manifest, part):
    real = service.launch(changed(manifest, **{part: token_bytes(32)}))
    service.refused(f"differs: {part}")
    service.use(real, lambda evidence: changed(evidence, manifest=manifest))
    service.refused("misstated")


def test_replayed_evidence(service, trust):
    real = service.launch()
    old = real.evidence(Challenge(nonce=token_bytes(32), pcrs=trust.platform.selection))
    service.use(real, lambda evidence: old)
    service.refused("replayed")


def test_a_swapped_key_even_in_a_longer_history(service, tpm, manifest):
    service.launch()
    other = service.use(Attester(manifest, lambda asked, key: tpm.quote(asked.nonce, asked.pcrs)))
    service.refused("key was swapped")
    tpm.extend(15, manifest.digest)
    tpm.extend(15, binding.key_event(other.public_key))
    service.refused("more was recorded")


@pytest.mark.parametrize("pcr", [16, 23])
def test_a_resettable_pcr(service, tpm, trust, pcr):
    pcrs = [*range(8), pcr]
    other = service.use(Attester(trust.manifest, lambda asked, key: tpm.quote(asked.nonce, pcrs)))
    tpm.extend(pcr, trust.manifest.digest)
    tpm.extend(pcr, binding.key_event(other.public_key))
    service.refused("resettable")
    service.refused("resettable", changed(trust, platform=changed(trust.platform, pcr=pcr)))


def test_another_selection(service, tpm, manifest):
    service.use(Attester(manifest, lambda asked, key: tpm.quote(asked.nonce, [15])))
    service.refused("covers PCRs")


def test_another_boot(service, tpm):
    tpm.extend(4, token_bytes(32))
    real = service.launch()
    service.refused(r"boot as approved: PCRs \[4\]")
    service.use(real, with_proof(pcrs=lambda pcrs: pcrs | {4: binding.UNUSED}))
    service.refused("not those that the TPM signed")


def test_an_unknown_tpm(service, stranger, connect_tpm, trust):
    with stranger.boot() as tcti:
        real = service.launch(tpm=connect_tpm(tcti))
        service.refused("unknown TPM")
        service.use(real, with_proof(signer=lambda own: trust.platform.signer))
        service.refused("signature")


def test_a_truncated_quote(service):
    real = service.launch()
    for length in (0, 5, 40, 90, -1):
        service.use(real, with_proof(statement=lambda whole, length=length: whole[:length]))
        service.refused("truncated")


def test_a_new_key_is_verified_before_it_is_used(service, tpm, manifest, fact):
    service.launch()
    with service.connect() as client:
        service.use(Attester(manifest, lambda asked, key: tpm.quote(asked.nonce, asked.pcrs)))
        with pytest.raises(TrustError, match="restarted"):
            client.explain(fact)
        service.wire.clear()
        with pytest.raises(TrustError, match="swapped"):
            client.explain(fact)
    assert channel.REQUEST_PATH.encode() not in service.wire


def test_old_evidence_is_renewed(service, monkeypatch):
    service.launch()
    monkeypatch.setattr("counterfoil.trust.client._FRESH_SECONDS", 0)
    service.connect().schema()
    assert service.wire.count(b"POST /v1/evidence") == 2


def test_an_expired_trust_file_sends_nothing_even_after_a_fresh_check(service, trust, fact):
    real, expired = service.launch(), changed(trust, expires=datetime.now(UTC) - DAY)
    with service.connect() as client:
        service.wire.clear()
        client.trust = expired
        for ask in (lambda: client.explain(fact), lambda: service.connect(expired)):
            with pytest.raises(TrustError, match="expired on"):
                ask()
    assert b"POST" not in service.wire
    evidence = real.evidence(Challenge(nonce=bytes(32), pcrs=trust.platform.selection))
    with pytest.raises(TrustError, match="expired on"):
        verify(evidence, bytes(32), expired)


def test_a_chip_that_was_revoked_after_enrolment(service, machine, trust, tmp_path):
    service.launch()
    key = load_pem_private_key((machine.authorities.parent / "signkey.pem").read_bytes(), None)
    chip, path = x509.load_der_x509_certificate(trust.platform.chain[0]), tmp_path / "maker.crl"
    path.write_bytes(revocation_list(chip.issuer, key))
    with Client(service.url, trust, allow_simulator=True, crl=path) as client:
        assert "This list was checked: “swtpm-localca”" in str(client.notice())
    path.write_bytes(revocation_list(chip.issuer, key, [chip.serial_number]))
    with pytest.raises(TrustError, match="chip's certificate is revoked"):
        Client(service.url, trust, allow_simulator=True, crl=[path])


def test_a_reply_that_trickles_is_given_up(service, monkeypatch):
    service.launch()
    with service.connect() as client, pytest.raises(TrustError, match="more than 0 seconds"):
        monkeypatch.setattr("counterfoil.trust.client._WAIT_SECONDS", 0)
        client.schema()


def test_no_plain_text_no_page_and_no_administration(service):
    service.launch()
    for name in [*OPERATIONS, "admin/save"]:
        assert service.http.post(f"/v1/{name}", json={"fact": {}}).status_code == 403
    for body in (b"", b'{"fact": {}}', bytes(200)):
        assert service.http.post(channel.REQUEST_PATH, content=body).status_code == 409
        assert service.http.post(channel.EVIDENCE_PATH, content=body).status_code == 422
    assert "counterfoil connect" in service.http.get("/").text
    assert service.http.get("/page/person/main.js").status_code == 404
    assert service.connect().call("admin/save", b"{}")[0] == 404


def test_a_link_works_through_the_channel_without_the_token(
    explainer, fact, tpm, trust, files, tmp_path, monkeypatch
):
    (keys := Keys.new()).write(tmp_path / "keys.json")
    monkeypatch.setenv("COUNTERFOIL_KEYS", str(tmp_path / "keys.json"))
    bounded, access = explainer.with_policy({"max_changes": 2}), Access(token="t" * 16)
    attester = launch_on_tpm(trust.manifest, files.data, tpm).attester
    app = create_attested_app(Workers(Operations(bounded), 0), access, attester)
    with running(app) as http, wiretap(http.base_url.port) as (url, wire):
        token = (link := make_link(bounded, fact, keys, url).url).partition("#link=")[2]
        with (
            Client(link, trust, allow_simulator=True) as client,
            running(create_relay(client)) as page,
        ):
            assert page.post("/link/explain", json={"link": token}).json()["found"]
            plan = page.post("/link/receipt", json={"link": token, "edits": {"income": 90_000}})
            assert Receipt.verify(plan.json()["receipt"], keys.public_pem()).is_honoured(bounded)
            for name in (*OPERATIONS, "receipt"):
                assert page.post(f"/v1/{name}", json={"fact": {}}).status_code == 403
        assert http.post("/link/explain", json={"link": token}).status_code == 404
    assert token[:40].encode() not in wire


def test_a_reply_opens_only_for_its_request():
    one, other = (channel.Request(channel.new_secret(), "explain", b"") for _ in range(2))
    reply = one.encrypt_reply(200, b"{}")
    assert one.decrypt_reply(reply) == (200, b"{}")
    for request, received in ((other, reply), (one, reply[:-1]), (one, b"")):
        with pytest.raises(TrustError, match="altered"):
            request.decrypt_reply(received)


def test_the_relay_serves_its_own_page_while_the_service_passes(service):
    real = service.launch()
    with service.connect() as client, running(create_relay(client)) as local:
        assert "no hardware protection" in local.get("/").text
        assert local.get("/page/styles/verified.css").is_success
        assert local.post("/v1/schema", json={}).json()["features"]
        foreign = local.post("/v1/schema", json={}, headers={"Origin": "http://other.invalid"})
        assert foreign.status_code == 403
        service.use(real, lambda evidence: changed(evidence, key=bytes(32)))
        assert "failed the check" in local.get("/").text
        assert "swapped" in local.post("/v1/schema", json={}).json()["error"]
