"""FastAPI reports to any OpenTelemetry provider in the process, such as a model library's."""

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from serving import FACT, serving


@pytest.mark.parametrize("is_on", [False, True])
def test_requests_are_traced_only_if_the_operator_says_so(lender, monkeypatch, is_on):
    provider, spans = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    monkeypatch.setenv("COUNTERFOIL_TRACING", "1" if is_on else "")
    with serving(lender) as client:
        assert client.post("/v1/what-if?name=Ada", json={"fact": FACT}).status_code == 200
    traced = "".join(span.to_json() for span in spans.get_finished_spans())
    assert ("/v1/what-if" in traced) == bool(traced) == is_on
    assert "job_years" not in traced
