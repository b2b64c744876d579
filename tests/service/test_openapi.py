"""schemathesis sends what the OpenAPI description allows, and what it does not."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance
from serving import ADMIN_TOKEN, FACT, POLICY, bearer

from counterfoil.service.administration import ADMINISTRATION
from counterfoil.service.limits import REQUEST_SECONDS
from counterfoil.service.operations import OPERATIONS
from counterfoil.settings.feature import USER_FEATURE_KEYS
from counterfoil.settings.policy import USER_KEYS

PATHS = [*(f"/v1/{name}" for name in OPERATIONS), *(f"/v1/admin/{name}" for name in ADMINISTRATION)]
quick = settings(max_examples=25, phases=[Phase.generate], suppress_health_check=list(HealthCheck))

scalars = st.none() | st.booleans() | st.integers() | st.floats(-1e308, 1e308) | st.text(max_size=4)
names = st.sampled_from(list(FACT))
values = scalars | st.lists(scalars, max_size=2)
features = st.dictionaries(st.sampled_from(USER_FEATURE_KEYS), values, max_size=1)
preferences = st.dictionaries(st.sampled_from(USER_KEYS), values, max_size=1) | st.builds(
    dict, features=st.dictionaries(names, features, max_size=1)
)
# Random names would stop every request at the first check, so these replace them at times.
NEARLY_RIGHT = {
    "fact": st.dictionaries(names, scalars, max_size=1).map(lambda some: FACT | some),
    "edits": st.dictionaries(names, scalars, max_size=2),
    "exclude": st.lists(st.dictionaries(names, scalars, max_size=1), max_size=1),
    "withheld": st.lists(names, max_size=3),
    "preferences": preferences,
    "changes": preferences,
    "text": st.just(POLICY),
}


@pytest.mark.parametrize("path", PATHS)
def test_no_request_makes_the_server_fail(administered, path):
    schema = schemathesis.openapi.from_dict(administered.get("/openapi.json").json())
    operation, modes = schema[path]["POST"], schemathesis.GenerationMode

    def check(case):
        url = str(administered.base_url)
        response = case.call(base_url=url, headers=bearer(ADMIN_TOKEN), timeout=2 * REQUEST_SECONDS)
        case.validate_response(response, checks=[not_a_server_error, response_schema_conformance])

    @quick
    @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in modes))
    def as_described(case):
        check(case)

    @quick
    @given(st.fixed_dictionaries({key: NEARLY_RIGHT[key] for key in keys_of(path)}))
    def nearly_right(body):
        check(operation.Case(body=body, media_type="application/json"))

    as_described()
    nearly_right()


def keys_of(path):
    question = (OPERATIONS | ADMINISTRATION)[path.rpartition("/")[2]].question
    return [key for key in question.model_fields if key in NEARLY_RIGHT]


def test_every_operation_is_described(administered):
    paths = administered.get("/openapi.json").json()["paths"]
    assert set(paths) == {"/health", "/metrics", "/v1/admin/reload", *PATHS}
    assert all(method["description"] for path in paths.values() for method in path.values())
