"""Every failure as a reply that is safe to send, and a log line that holds no value."""

import logging
import traceback
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple, TypeAlias

from pydantic import BaseModel, Field, ValidationError

from counterfoil.errors import CounterfoilError, ModelError, slip_of
from counterfoil.model import ModelChangedError, ModelUnavailableError
from counterfoil.results.serial import to_json
from counterfoil.results.wording import Wording

log = logging.getLogger("counterfoil.service")

Code: TypeAlias = Literal[
    "unauthorized",
    "forbidden",
    "link_invalid",
    "link_expired",
    "link_spent",
    "not_offered",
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
    "model_unavailable",
    "timed_out",
]
STATUS: dict[Code, int] = {
    "unauthorized": 401,
    "forbidden": 403,
    "link_invalid": 403,
    "link_expired": 403,
    "link_spent": 429,
    "not_offered": 403,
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
    "model_unavailable": 503,
    "timed_out": 504,
}
_MODEL_RAISED = (
    "The model could not decide this case. It may not take a value that is missing, rare or new."
)


class Reply(NamedTuple):
    status: int
    body: bytes  # JSON


class Refusal(BaseModel):
    """Why a request got no answer."""

    code: Code
    error: str
    feature: str | None = Field(default=None, description="The one at fault, if there is one.")
    message: str | None = Field(
        default=None,
        description="What to tell a person whose entry is the cause, in their language.",
    )
    contact: str | None = Field(default=None, description="Whom to ask, if a link does not work.")
    language: str | None = Field(default=None, description="The one to say that in.")
    request_id: str | None = Field(
        default=None, description="Names the request in the service's log."
    )


class RefusedError(CounterfoilError):
    def __init__(
        self, code: Code, error: str, feature: str | None = None, message: str | None = None
    ) -> None:
        super().__init__(error)
        self.code, self.feature, self.message = code, feature, message


def refusal(
    code: Code,
    error: str,
    feature: str | None = None,
    contact: str | None = None,
    message: str | None = None,
    language: str | None = None,
) -> Reply:
    body = Refusal(
        code=code, error=error, feature=feature, message=message, contact=contact, language=language
    )
    return Reply(STATUS[code], body.model_dump_json(exclude_none=True).encode())


def reply_of(
    work: Callable[[], Any],
    features: Iterable[str] = (),
    words: Callable[[], Wording] | None = None,
) -> Reply:
    """What `work` returns, or why it failed. `words` gives those of the person who asked."""
    try:
        return Reply(200, to_json(work(), None).encode())
    except RefusedError as error:
        return refusal(error.code, str(error), error.feature, message=error.message)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"][:2])) or "The request"
        cause = f"{where}: {fault['msg'].removeprefix('Value error, ')}."
        return _invalid(CounterfoilError(cause), (), words)
    except ModelChangedError as error:
        log.error("%s", error)
        return refusal("model_unavailable", "The model has changed. Try again later.")
    except ModelUnavailableError as error:  # its message may name the model's server
        _log("The model is unavailable", error.__cause__ or error)
        return refusal("model_unavailable", "The model cannot be reached now. Try again later.")
    except ModelError as error:
        _log("The model failed", error.__cause__ or error)
        # The model's own words may quote the rows that it got, and some of those are the sample's.
        return refusal("model_failed", _MODEL_RAISED if error.__cause__ else str(error))
    except CounterfoilError as error:
        return _invalid(error, features, words)
    except Exception as error:
        _log("A request failed", error)
        return refusal("internal", "The service failed on this request. Its log says where.")


def _invalid(
    error: CounterfoilError, features: Iterable[str], words: Callable[[], Wording] | None
) -> Reply:
    """Errors name the column first, in quotes or in the path of a key."""
    text = str(error)
    found = (
        (place, name)
        for name in features
        for form in (repr(name), f"features.{name}.", f"features.{name}'")
        if (place := text.find(form)) >= 0
    )
    feature, message = min(found, default=(0, None))[1], None
    if own := words and words():
        message = own.say(slip_of(error))
        message = own.say("about", label=own.title(feature), text=message) if feature else message
    return refusal("invalid", text, feature, message=message)


def _log(what: str, error: BaseException) -> None:
    """The kind of error and its place. Its message stays out, as it may hold a person's values."""
    places = "".join(traceback.format_tb(error.__traceback__, limit=-3))
    log.error("%s with %s:\n%s", what, type(error).__name__, places.rstrip())
