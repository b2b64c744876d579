"""A lender's service with links, receipts and a record."""

import tomllib
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from serving import FACT, POLICY, TOKEN, serving

from counterfoil.customers import Keys, make_link


def bounded(lender, **keys):
    return lender.with_policy(tomllib.loads(POLICY) | {"max_changes": 2} | keys)


@contextmanager
def bank(explainer, folder, record=True):
    """`link` makes a link's token, and `ask` puts a question with one."""
    keys, issued = folder / "keys.json", folder / "issued.jsonl"
    Keys.new().write(keys)

    def link(fact=FACT, **options):
        made = make_link(explainer, fact, Keys.read(keys), "http://localhost", **options)
        return made.url.partition("#link=")[2]

    def ask(operation, token=None, **question):
        return http.post(f"/link/{operation}", json={"link": token or link(), **question})

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COUNTERFOIL_KEYS", str(keys))
        if record:
            patch.setenv("COUNTERFOIL_RECORD", str(issued))
        service = serving(explainer, token=TOKEN)
    with service as http:
        yield SimpleNamespace(
            http=http, link=link, ask=ask, keys=keys, record=issued, explainer=explainer
        )
