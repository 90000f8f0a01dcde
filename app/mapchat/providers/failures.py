"""Turns what the SDKs raise into plain messages with a remedy, and into the kinds that another try can mend."""

import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from mapchat.errors import MapChatError, ProviderError
from mapchat.providers.complaint import Complaint, causes, complaint_of
from mapchat.providers.endpoint import Endpoint
from mapchat.providers.protocol import ContextOverflowError, Feature, TransientError, UnsupportedError, cut_stream

_OVERFLOW = re.compile(
    r"context[_ ](length|size|window)[_ ](has been )?exceeded|(prompt|input) (is )?too long|request too large"
    r"|(exceeds?|greater than|longer than) (the )?(available |model'?s |maximum )*context"
    r"|maximum (context|prompt|model) length|context length of only|input token count.{0,30}exceeds"
    r"|reduce the length of the messages|max_new_tokens` must be <="
)
# Gemini says "exceeded your current quota" of a limit by the minute too, so those words do not decide it.
_USED_UP = re.compile(
    r"insufficient[_ ](quota|credits|balance|funds)|credit balance|per[-_ ]?day|limit: 0\b"
    r"|(hourly|daily|weekly|monthly|session|api) (usage|spend\w*) limit"
)
_REGION = re.compile(
    r"unsupported.countr|(country|region|territory|location) (is )?not supported|your (region|country)"
)
_BAD_KEY = re.compile(
    r"(invalid|incorrect|expired)[_ ](x-)?api[-_ ]?key|api[-_ ]?key[_ ](is )?(not valid|invalid|expired)"
)
_BUSY = re.compile(r'overloaded|rate.limit|server_error|"api_error"')
_UNSUPPORTED = re.compile(
    r"(not|n't|un) ?(be )?(support|implement|allow|enabl|permit|recogni[sz]|known)|no endpoints found|requires? --"
)
# In the order in which they are given up, if an error names several.
_FEATURES: dict[Feature, str] = {
    "max_tokens": r"max_completion_tokens",
    "effort": r"effort|output_config|\bthink|\breasoning(?![._]\w)",
    "encrypted_reasoning": r"encrypted.content",
    "stream_options": r"stream_options|include_usage",
    "stream": r"\bstream",
    "tools": r"tool|function",
}


@contextmanager
def explained(endpoint: Endpoint) -> Iterator[None]:
    try:
        yield
    except MapChatError:
        raise
    except Exception as error:  # three SDKs over two HTTP libraries share no base class
        who, complaint = f"{endpoint.title} at {endpoint.host}", complaint_of(error)
        if not complaint.from_server:
            raise _without_reply(error, complaint.message, who, endpoint) from None
        raise _of_account(complaint, who, endpoint) or _of_request(complaint, who, endpoint) from None


def _of_account(complaint: Complaint, who: str, endpoint: Endpoint) -> ProviderError | None:
    """A refusal that no change to the request would mend."""
    status, said, everything = complaint.status, complaint.message, complaint.everything
    if status == 451 or _REGION.search(everything):
        return ProviderError(f"{who} does not serve this country or region: {said}. Choose another provider.")
    if status == 402 or _USED_UP.search(everything) or ("current quota" in everything and _is_final(complaint)):
        return ProviderError(f"{who} says that the quota is used up: {said}. Check your plan, or choose another model.")
    if status in (401, 403) and endpoint.key_problem:
        return ProviderError(f"{who} wants an API key. {endpoint.key_problem}")
    if status == 401 or _BAD_KEY.search(everything):
        return ProviderError(f"{who} did not accept the API key. Check the key in Settings or the environment.")
    if status == 403:
        return ProviderError(
            f"{who} refused access: {said}. "
            "Check that it serves your region and network, and that your account may use this model."
        )
    return None


def _is_final(complaint: Complaint) -> bool:
    return complaint.wait is None and "resource_exhausted" not in complaint.everything


def _of_request(complaint: Complaint, who: str, endpoint: Endpoint) -> ProviderError:
    status, said, everything = complaint.status, complaint.message, complaint.everything
    reported = f"{who} reported an error: {said}. Retry, or choose another model in Settings."
    if status == 413 or _OVERFLOW.search(everything):
        return ContextOverflowError()
    if status == 429:
        return TransientError(f"{who} says that its rate limit is reached. Wait and retry.", complaint.wait)
    named = [feature for feature, words in _FEATURES.items() if re.search(words, everything)]
    if named and _UNSUPPORTED.search(everything) and status in (None, 400, 404, 422, 500, 501):
        return UnsupportedError(reported, named)
    if status == 404:
        return ProviderError(
            f"{who} has no model “{endpoint.model}”, or that is not its API's address: {said}. "
            "Pick a model in Settings."
        )
    if status and status < 400:
        return ProviderError(
            f"{who} redirects to another address, which MapChat does not follow. Put that address in Settings."
        )
    passing = status == 408 or (status >= 500 and status != 501) if status else _BUSY.search(everything)
    return TransientError(reported, complaint.wait) if passing else ProviderError(reported)


def _without_reply(error: Exception, said: str, who: str, endpoint: Endpoint) -> ProviderError:
    chain = causes(error)
    kinds = " ".join(type(each).__name__ for each in chain)
    if untrusted := next((each for each in chain if isinstance(each, ssl.SSLCertVerificationError)), None):
        why = str(getattr(untrusted, "verify_message", untrusted)).rstrip(".")
        return ProviderError(
            f"The certificate of {who} is not trusted: {why}. "
            "If it is your own or your organisation's, add its authority to the system's certificates, "
            "or name that authority's file in SSL_CERT_FILE."
        )
    if re.search(r"ReadError|WriteError|RemoteProtocol", kinds):
        return TransientError(str(cut_stream()))
    if "Timeout" in kinds and "ConnectTimeout" not in kinds:
        return ProviderError(
            f"{who} sent nothing for {endpoint.timeout:g} seconds. Retry, or allow a longer wait in Settings."
        )
    if any(type(each) is ssl.SSLError for each in chain):
        return ProviderError(
            f"No secure connection to {who} could be made. Check whether its address is http or https."
        )
    if "Connect" in kinds:
        return ProviderError(f"Cannot connect to {who}. Check that the server is running, and its address in Settings.")
    return ProviderError(
        f"{who} sent a reply that cannot be read ({said[:120]}). Check that the provider in Settings suits the server."
    )
