"""Failures in the words and shapes that each service's users report, and what is tried next."""

import asyncio
import json
import ssl
from contextlib import closing
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
import trustme

from mapchat.assistant import conversation
from mapchat.assistant.model import try_connection
from mapchat.assistant.question import Question
from mapchat.assistant.watcher import Watcher
from mapchat.errors import CancelledError, InputError, ProviderError
from mapchat.progress import Progress, tracking
from mapchat.providers.connection import list_models
from mapchat.providers.endpoint import endpoint_of
from support.fake_service import KEY, PROVIDERS, FakeService, Say

OPEN_QUESTION = "Where would you worry about care?"
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
QUOTA = "You exceeded your current quota, please check your plan and billing details."


def error(status, message, **more):
    return Say(status=status, body={"error": {"message": message, **more}})


def gemini(code, message, **more):
    return Say(status=code, body=[{"error": {"code": code, "message": message, **more}}])


def gemini_quota(quota):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": "17s"}]
    return gemini(429, QUOTA, status="RESOURCE_EXHAUSTED", details=details)


def busy(**headers):
    return Say("slow down", status=429, headers={name.replace("_", "-"): value for name, value in headers.items()})


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_busy_server_is_tried_again_when_it_says_or_else_ever_later(talk, service, use, provider):
    use(provider)
    service.script += [busy(retry_after="7"), Say(status=529, body=OVERLOADED), Say(ending="drop")]
    assert talk.ask(OPEN_QUESTION).text == "Fine."
    first, second, third = service.waits
    assert (first, 1.5 <= second <= 2, 3 <= third <= 4, len(talk.reply.sent)) == (7, True, True, 4)


@pytest.mark.parametrize(
    ("provider", "say", "least", "most"),
    [
        ("openai", busy(retry_after="2", retry_after_ms="1500"), 1.5, 1.5),
        ("openai", busy(retry_after="Wed, 21 Oct 2015 07:28:00 GMT"), 0, 0),
        ("openai", busy(retry_after="-5"), 0.75, 1),
        ("openai", busy(retry_after="nan"), 0.75, 1),
        ("compatible", gemini_quota("GenerateRequestsPerMinutePerProjectPerModel"), 17, 17),
        ("compatible", Say(status=502, body=b"<html><title>502 Bad Gateway</title></html>"), 0.75, 1),
        ("compatible", Say(events=[{"error": {"code": 502, "message": "Provider returned error"}}]), 0.75, 1),
        ("anthropic", Say(events=[OVERLOADED]), 0.75, 1),
        (
            "openai",
            Say(events=[{"type": "error", "code": "rate_limit_exceeded", "message": "Please try again in 250ms."}]),
            0.25,
            0.25,
        ),
    ],
)
def test_the_wait_before_a_retry(talk, service, use, provider, say, least, most):
    use(provider)
    service.script.append(say)
    assert talk.ask(OPEN_QUESTION).text == "Fine."
    assert [least <= wait <= most for wait in service.waits] == [True]


def test_waiting_is_bounded(talk, service, use):
    use("ollama")
    in_an_hour = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    service.script += [busy(retry_after=in_an_hour), *[busy(retry_after="25")] * 3]
    with pytest.raises(ProviderError, match=r"wait of 3,\d+ seconds"):
        talk.ask(OPEN_QUESTION)
    with pytest.raises(ProviderError, match="wait of 25 seconds"):
        talk.ask(OPEN_QUESTION)
    assert service.waits == [25, 25]


def test_stop_ends_the_wait_for_a_retry(town, store, service, use, monkeypatch):
    use("ollama")
    monkeypatch.setattr("mapchat.providers.sending.sleep", asyncio.sleep)
    service.script.append(busy(retry_after="50"))
    progress = Progress()
    with tracking(progress), pytest.raises(CancelledError):
        conversation.ask(
            Question(OPEN_QUESTION, town, store.settings), store, watcher=Watcher(on_wait=lambda _: progress.cancel())
        )
    assert len(service.bodies) == 1


@pytest.mark.parametrize(
    ("provider", "say", "says"),
    [
        ("openai", error(429, QUOTA, type="insufficient_quota", code="insufficient_quota"), "quota is used up"),
        ("ollama", Say("you have reached your weekly usage limit", status=429), "quota is used up"),
        ("anthropic", error(400, "Your credit balance is too low to access the Anthropic API."), "quota is used up"),
        ("compatible", gemini_quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier"), "quota is used up"),
        ("compatible", error(402, "This request requires more credits"), "quota is used up"),
        ("openai", error(403, "Country, region, or territory not supported"), "not serve this country"),
        ("compatible", gemini(400, "User location is not supported for the API use."), "not serve this country"),
        ("anthropic", error(403, "Request not allowed", type="forbidden"), "Request not allowed. Check.*region"),
        ("compatible", gemini(400, "API key not valid. Please pass a valid API key."), "did not accept the API key"),
        ("compatible", gemini(400, "Invalid JSON payload received."), r"error: Invalid JSON payload received\. Retry"),
        ("ollama", gemini(400, "Invalid JSON payload received."), r"error: Invalid JSON payload received\. Retry"),
        ("compatible", Say(status=400, body={"error": "No models loaded."}), r"error: No models loaded\. Retry"),
        ("compatible", Say(status=400, body=f"bad {KEY}".encode()), r"error: bad \[key\]\. Retry"),
        ("compatible", Say(status=422, body={"detail": [{"msg": "Field required"}]}), "error: Field required"),
        ("compatible", Say(body={"error": "Unexpected endpoint or method."}), "error: Unexpected endpoint"),
        ("compatible", error(400, "Provider returned error", metadata={"raw": "bad role"}), "error; bad role"),
        ("compatible", error(404, "No endpoints found matching your data policy"), "your data policy"),
        ("openai", Say(events=[{"type": "error", "code": "invalid_prompt", "message": KEY}]), r"error: \[key\]"),
    ],
)
def test_a_lasting_failure_is_named_and_not_retried(talk, service, use, provider, say, says):
    use(provider)
    service.script += [say] * 2  # a reply with the status 200 that is no stream is asked for again, whole
    with pytest.raises(ProviderError, match=says):
        talk.ask(OPEN_QUESTION)
    assert service.waits == []


KEEP = "The number of tokens to keep from the initial prompt is greater than the context length"
FAILED = {"error": {"code": "context_length_exceeded", "message": "Your input exceeds the context window."}}


@pytest.mark.parametrize(
    ("provider", "say"),
    [
        ("compatible", Say(status=400, body={"error": KEEP})),
        ("compatible", Say(events=[{"error": {"message": KEEP}}])),
        ("compatible", Say(status=400, body={"error": "The model is loaded with context length of only 4096 tokens"})),
        ("compatible", gemini(400, "The input token count (9000) exceeds the maximum number of tokens allowed")),
        ("compatible", error(413, "Request too large for model on tokens per minute (TPM): Limit 6000")),
        ("openai", Say(events=[{"type": "response.failed", "response": FAILED}])),
    ],
)
def test_an_overflow_shrinks_the_prompt(talk, service, use, provider, say):
    use(provider)
    service.script.append(say)
    assert talk.ask(OPEN_QUESTION).text == "Fine."
    assert len(json.dumps(service.bodies[1])) < len(json.dumps(service.bodies[0]))


@pytest.mark.parametrize(
    ("provider", "key", "status", "message"),
    [
        ("compatible", "tools", 400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser'),
        ("compatible", "tools", 404, "No endpoints found that support tool use."),
        ("compatible", "tools", 500, "tools param requires --jinja flag"),
        ("compatible", "stream_options", 422, "stream_options: Extra inputs are not permitted"),
        ("openai", "reasoning", 400, "Unsupported parameter: 'reasoning.effort' is not supported with this model."),
        ("openai", "reasoning", 400, '"tiny" does not support thinking'),
        ("openai", "include", 400, "Encrypted content is not supported with this model."),
        ("anthropic", "output_config", 400, "This model does not support the effort parameter."),
        ("ollama", "think", 400, 'think value "low" is not supported for this model'),
    ],
)
def test_what_a_server_refuses_is_left_out_and_nothing_else(talk, service, use, provider, key, status, message):
    use(provider)
    service.details = {"capabilities": ["completion", "tools", "thinking"]}
    service.refuses[key] = Say(message, status=status)
    assert talk.ask(OPEN_QUESTION).text == "Fine."
    first, second = service.bodies
    assert (first.keys() - second.keys(), second["stream"]) == ({key}, True)


def test_the_limit_on_output_goes_by_its_newer_name_if_the_server_asks(talk, service, use):
    use("compatible")
    message = (
        "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    )
    service.refuses["max_tokens"] = error(400, message, param="max_tokens", code="unsupported_parameter")
    assert talk.ask(OPEN_QUESTION).text == "Fine."
    assert service.bodies[1]["max_completion_tokens"] == service.bodies[0]["max_tokens"]
    assert "tiny answered" in try_connection(endpoint_of(talk.store.settings))


@pytest.mark.parametrize("provider", PROVIDERS)
def test_an_untrusted_certificate_is_named_and_the_remedy_works(store, use, provider, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    with closing(FakeService(tls)) as secure:
        use(provider, base_url=secure.address + PROVIDERS[provider])
        with pytest.raises(ProviderError, match=r"certificate.*not trusted.*SSL_CERT_FILE"):
            list_models(endpoint_of(store.settings))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        assert list_models(endpoint_of(store.settings)) == ["tiny"]


def test_https_to_a_plain_server_or_with_no_certificates(store, service, use, tmp_path, monkeypatch):
    use("compatible", base_url=service.address.replace("http", "https"))
    with pytest.raises(ProviderError, match="http or https"):
        list_models(endpoint_of(store.settings))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with pytest.raises(InputError, match="SSL_CERT_FILE names"):
        list_models(endpoint_of(store.settings))
