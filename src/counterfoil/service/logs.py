"""The service's log. Each line names its request, and none holds a person's values."""

import json
import logging
import warnings
from contextvars import ContextVar

from counterfoil.service.refusals import Reply, log

request_id: ContextVar[str] = ContextVar("request_id", default="-")


class _Lines(logging.Formatter):
    """Every line gets the prefix, so that a search for an id finds all of a traceback."""

    def format(self, record: logging.LogRecord) -> str:
        prefix = f"{self.formatTime(record)} {record.levelname} [{request_id.get()}] "
        return "\n".join(prefix + line for line in super().format(record).splitlines())


def set_up() -> None:
    """Log to standard error, in the server and in each worker."""
    warnings.simplefilter("ignore")  # a model's warnings may quote the values that it was given
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines())
    for logger in (log, logging.getLogger("uvicorn")):
        logger.handlers, logger.propagate = [handler], False
    log.setLevel(logging.INFO)


def with_request_id(reply: Reply) -> Reply:
    """A refusal with the id of this request. One that another service has named keeps its id."""
    if reply.status < 400:
        return reply
    refusal = json.loads(reply.body)
    refusal.setdefault("request_id", request_id.get())
    return Reply(reply.status, json.dumps(refusal, ensure_ascii=False).encode())
