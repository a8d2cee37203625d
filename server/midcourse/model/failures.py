"""The SDK's exceptions as errors that say what happened, whether to try again, and what else to do."""

import re

import anthropic
import httpx2

from midcourse.model.types import Endpoint, ErrorKind, ModelError

_TOO_LONG = re.compile(
    r"(prompt|input) is too long|exceeds? (the )?(available |model's )?context|maximum context length"
    r"|too much media|too many images|request_json_values_limit_exceeded",
    re.IGNORECASE,
)
_SPENT = re.compile(r"spend.limit|usage limits|credit balance|billing", re.IGNORECASE)
_MAX_DETAIL = 400
# An error in mid-stream has the stream's status, 200. Its type says which status it stands for.
_STATUSES = {
    "invalid_request_error": 400,
    "validationException": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "throttlingException": 429,
}
_VERDICTS: dict[str, ErrorKind] = {"true": "transient", "false": "fatal"}

_CREDENTIALS = {
    "anthropic": "Check ANTHROPIC_API_KEY.",
    "bedrock": "Check your AWS credentials, AWS_REGION and your access to the model.",
    "vertex": "Check your Google credentials, CLOUD_ML_REGION and ANTHROPIC_VERTEX_PROJECT_ID.",
}


def explain(error: Exception, endpoint: Endpoint, model: str) -> ModelError:
    if isinstance(error, anthropic.APIStatusError):
        return _refusal(error, endpoint, model)
    cause = error.__cause__ if isinstance(error, anthropic.APIConnectionError) else error
    where, detail = endpoint.label, _quote(str(error), endpoint)
    if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        step = "that the server is running and the base URL is right" if endpoint.base_url else "your network"
        return ModelError(f"Cannot reach {where} ({detail}). Check {step}.", "unreachable")
    if isinstance(cause, httpx2.TimeoutException):
        return ModelError(f"The reply from {where} stalled. Try again.", "transient")
    if isinstance(error, anthropic.APIConnectionError | httpx2.RequestError):
        return ModelError(f"The connection to {where} broke ({detail}). Try again.", "transient")
    # What is left comes from building the request: a cloud's credentials, its region or its project.
    step = "Check the base URL and the proxy." if endpoint.provider == "anthropic" else _CREDENTIALS[endpoint.provider]
    return ModelError(f"Cannot make a request to {where} ({detail}). {step}", "fatal")


def garbled(error: Exception, endpoint: Endpoint) -> ModelError:
    detail = _quote(f"{type(error).__name__}: {error}", endpoint)
    return ModelError(f"The reply from {endpoint.label} could not be read ({detail}). Try again.", "transient")


def not_the_api(endpoint: Endpoint) -> ModelError:
    return ModelError(f"{endpoint.label} did not answer with a Messages API stream. Check the base URL.", "fatal")


def too_large(size: int) -> ModelError:
    return ModelError(f"The conversation is too large to send ({size / 1e6:.0f} MB). Start a new session.", "too_long")


def _refusal(error: anthropic.APIStatusError, endpoint: Endpoint, model: str) -> ModelError:
    status, where, headers = error.status_code, endpoint.label, error.response.headers
    if status == 200:
        status = _STATUSES.get(str(error.type), 200)
    said = error.api_message if isinstance(error.api_message, str) else str(error.body or "no reason given")
    detail = _quote(said if status == 200 else f"{status}: {said}", endpoint)
    if error.request_id:
        detail += f"; request {_quote(error.request_id, endpoint)}"
    kind: ErrorKind = "fatal"
    if status == 413 or _TOO_LONG.search(f"{error.error_code} {said}"):
        kind, message = "too_long", f"The conversation is too long for {model} ({detail}). Start a new session."
    elif status == 402 or _SPENT.search(f"{error.type} {error.error_code} {said if status == 400 else ''}"):
        message = f"The account cannot spend more ({detail}). Raise its limit or add credit."
    elif status in (401, 403):
        message = f"{where} refused the credentials ({detail}). {_CREDENTIALS[endpoint.provider]}"
    elif status == 404 and "model" in said.lower():
        message = f"{where} has no model {model!r} ({detail}). Choose another with --model."
    elif status in (404, 405) or 300 <= status < 400:
        message = f"{where} has no Messages API or no model {model!r} ({detail}). Check --base-url and --model."
        if endpoint.provider == "anthropic" and where.endswith(("/v1", "/v1/messages")):
            message += " The base URL must not include /v1."
    elif status == 429:
        kind, message = "transient", f"The rate limit was reached ({detail}). Try again shortly."
    elif status in (200, 408, 409) or (status >= 500 and status != 501):
        kind, message = "transient", f"{where} is overloaded or failing ({detail}). Try again shortly."
    else:
        message = f"{where} rejected the request ({detail}). Try another model, or a new session."
    if error.status_code != 200 and kind != "too_long":
        kind = _VERDICTS.get(headers.get("x-should-retry", ""), kind)
    return ModelError(message, kind, _retry_after(headers), status)


def _retry_after(headers: httpx2.Headers) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", given := headers.get(name, "")):
            return float(given) / per_second
    return None


def _quote(text: str, endpoint: Endpoint) -> str:
    """Another party's words as one short printable line, without the key, which some gateways echo."""
    if endpoint.secret:
        text = re.sub(rf"(?<![a-zA-Z]){re.escape(endpoint.secret)}(?![a-zA-Z])", "[key]", text)
    line = "".join(filter(str.isprintable, " ".join(text[: _MAX_DETAIL + 1].split()))).rstrip(".")
    return line + "…" if len(text) > _MAX_DETAIL else line
