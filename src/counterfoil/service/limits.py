"""How much one request may ask for. docs/service.md lists these."""

BODY_BYTES = 1_000_000
BODY_SECONDS = 10  # for a client to send it
OPTIONS = 10
REASONS = 10
LABELS = 1_000  # in a target
EXCLUDED = 100
RULES = 20
CONFIDENCE = 0.99  # a higher one takes many more rows
BUDGET = 1_000_000  # rows of the model, for attributions
PREVIEW_CASES = 20
SEARCH_SECONDS = 10  # then the search returns what it has
REQUEST_SECONDS = 30  # then the worker is replaced
WAITING = 64  # challenges for attestation in their queue
