"""Schemathesis makes requests from our own OpenAPI file, and sends them to the real service."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from tests.pools import csv_of, upload

SEEDED = settings(
    max_examples=4,
    deadline=None,
    derandomize=True,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
def test_no_request_gets_a_server_error_or_an_undescribed_answer(stack, client, token, mode):
    pool = upload(client, ids=True, labeled=20)
    real = {"pool_id": pool.id, "selections": pool.ask(2).id, "models": pool.model().id}
    real["predictions"] = pool.predict(csv_of(3)).id
    schema = schemathesis.openapi.from_url(f"{stack.url}/openapi.json")
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 50

    for operation in sorted(operations, key=lambda each: each.method.upper() == "DELETE"):

        @SEEDED
        @given(operation.as_strategy(generation_mode=mode), st.just(operation.path.split("/")[2]))
        def send(case, resource):
            for name, given_value in (case.path_parameters or {}).items():
                case.path_parameters[name] = real.get(
                    resource if name == "job_id" else name, given_value
                )
            response = case.call(headers={"Authorization": f"Bearer {token}"}, timeout=100)
            case.validate_response(
                response, checks=[not_a_server_error, response_schema_conformance]
            )

        send()


def test_the_browser_for_the_api_loads_nothing_from_another_host(http):
    page = http.get("/docs").text
    assert "://" not in page
    assert http.get("/docs/assets/swagger-ui-bundle.js").is_success
