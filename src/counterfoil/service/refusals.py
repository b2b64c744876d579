"""Every failure as a reply that is safe to send, and a log line that holds no value."""

import logging
import traceback
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

from pydantic import BaseModel, ValidationError

from counterfoil.errors import CounterfoilError, ModelError
from counterfoil.results.serial import to_json

log = logging.getLogger("counterfoil.service")

Code: TypeAlias = Literal[
    "unauthorized",
    "forbidden",
    "not_found",
    "wrong_method",
    "too_slow",
    "conflict",
    "too_large",
    "invalid",
    "model_failed",
    "internal",
    "worker_lost",
    "busy",
    "timed_out",
]
STATUS: dict[Code, int] = {
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "wrong_method": 405,
    "too_slow": 408,
    "conflict": 409,
    "too_large": 413,
    "invalid": 422,
    "model_failed": 422,
    "internal": 500,
    "worker_lost": 502,
    "busy": 503,
    "timed_out": 504,
}


class Reply(NamedTuple):
    status: int
    body: bytes  # JSON


class Refusal(BaseModel):
    """Why a request got no answer."""

    code: Code
    error: str


class RefusedError(CounterfoilError):
    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code


def refusal(code: Code, message: str) -> Reply:
    return Reply(STATUS[code], Refusal(code=code, error=message).model_dump_json().encode())


def reply_of(work: Callable[[], Any]) -> Reply:
    """What `work` returns, or why it failed."""
    try:
        return Reply(200, to_json(work(), None).encode())
    except RefusedError as error:
        return refusal(error.code, str(error))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"][:2])) or "The request"
        return refusal("invalid", f"{where}: {first['msg'].removeprefix('Value error, ')}.")
    except ModelError as error:
        # The model's own words may quote the rows that it got, and some of those are the sample's.
        _log("The model failed", error.__cause__ or error)
        return refusal(
            "model_failed",
            "The model could not decide this case. It may not take a value that is missing, "
            "rare or new.",
        )
    except CounterfoilError as error:
        return refusal("invalid", str(error))
    except Exception as error:
        _log("A request failed", error)
        return refusal("internal", "The service failed on this request. Its log says where.")


def _log(what: str, error: BaseException) -> None:
    """The kind of error and its place. Its message stays out, as it may hold a person's values."""
    places = "".join(traceback.format_tb(error.__traceback__, limit=-3))
    log.error("%s with %s:\n%s", what, type(error).__name__, places.rstrip())
