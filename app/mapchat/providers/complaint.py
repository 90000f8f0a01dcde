"""What a server said of a failure, whichever SDK raised it and whatever shape its body has."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from mapchat.crash_log import without_keys

_LONGEST_BODY = 20_000
_LONGEST_MESSAGE = 300
_WAIT_IN_BODY = re.compile(r'(?:retrydelay": "|(?:retry|try again) in )(\d{1,6}(?:\.\d+)?)(m?s)\b')


@dataclass(frozen=True)
class Complaint:
    status: int | None  # None if there was no reply, or the error came within one and names no status
    message: str  # one short line, with no key in it
    everything: str  # the whole body in lower case, with its codes and details
    wait: float | None  # seconds, if the server asked for a pause
    from_server: bool


def causes(error: BaseException | None) -> list[BaseException]:
    """The error, and those that led to it."""
    found: list[BaseException] = []
    while error is not None and error not in found:
        found.append(error)
        error = error.__cause__ or error.__context__
    return found


def complaint_of(error: Exception) -> Complaint:
    # Ollama's SDK keeps no headers, but the error that it replaces has the response.
    response: Any = next((found for each in causes(error) if (found := getattr(each, "response", None))), None)
    failed = response is not None and response.status_code >= 300
    body = getattr(error, "body", None) or getattr(error, "error", None) or (_body_of(response) if failed else None)
    code = body.get("code") if isinstance(body, dict) else None
    status = response.status_code if failed else code if isinstance(code, int) and 400 <= code < 600 else None
    message = _message_in(body) or (f"HTTP status {status}" if status else str(error))
    everything = f"{message} {json.dumps(body, default=str) if body else ''}"[:_LONGEST_BODY].lower()
    wait = _wait_in_headers(response.headers) if failed else None
    if wait is None and (asked := _WAIT_IN_BODY.search(everything)):
        wait = float(asked[1]) / (1000 if asked[2] == "ms" else 1)
    line = " ".join(without_keys(message).encode(errors="replace").decode().split())[:_LONGEST_MESSAGE]
    return Complaint(status, line.rstrip("."), everything, wait, bool(body or status))


def _body_of(response: Any) -> object:
    with suppress(ValueError, RuntimeError):  # not JSON, or never read
        return response.json()
    return None


def _message_in(body: object) -> str:
    """OpenAI sends an object, LM Studio a string, Gemini a list, and a proxy a web page."""
    if isinstance(body, list):
        return "; ".join(filter(None, map(_message_in, body)))
    if isinstance(body, dict):
        said = next((body[key] for key in ("message", "error", "detail", "msg") if body.get(key)), None)
        metadata = body.get("metadata")  # where OpenRouter puts the words of the service behind it
        passed_on = metadata.get("raw") if isinstance(metadata, dict) else None
        return _message_in([said, passed_on]) or json.dumps(body, ensure_ascii=False)
    text = "" if body is None else str(body)[:_LONGEST_BODY].strip()
    if text.startswith("<"):
        title = re.search(r"<title>([^<]*)", text, re.IGNORECASE)
        return title[1] if title else re.sub(r"<[^<>]*>", " ", text).strip()
    return text


def _wait_in_headers(headers: Any) -> float | None:
    """`retry-after` is a number of seconds or a date."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,12}(\.\d+)?", stated := headers.get(name, "")):
            return float(stated) / per_second
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(headers.get("retry-after", ""))
        return max(0.0, float((date.replace(tzinfo=date.tzinfo or UTC) - datetime.now(UTC)).total_seconds()))
    return None
