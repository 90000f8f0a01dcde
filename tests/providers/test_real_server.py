"""The wire against a real Ollama server, which speaks all four protocols. It does not test answer quality."""

import os
from contextlib import suppress
from dataclasses import replace

import pytest

from mapchat.errors import ProviderError
from mapchat.providers.endpoint import endpoint_of
from support.fake_service import PROVIDERS

ADDRESS = os.environ.get("MAPCHAT_TEST_OLLAMA")
pytestmark = [
    pytest.mark.ollama,
    pytest.mark.skipif(not ADDRESS, reason="NO REAL OLLAMA SERVER: set MAPCHAT_TEST_OLLAMA"),
]


def ask(talk, question):
    """Now and then the tiny model's sampling yields no words."""
    for _ in range(4):
        talk.streamed.clear()
        with suppress(ProviderError):
            return talk.ask(question)
    return talk.ask(question)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_streamed_conversation_of_two_turns(talk, use, provider, monkeypatch):
    use(provider, base_url=ADDRESS + PROVIDERS[provider], model="smol", max_context_tokens=150, timeout_seconds=300)
    monkeypatch.setattr("mapchat.assistant.prompt._MOST_OUTPUT", 24)  # it rambles
    assert endpoint_of(talk.store.settings).is_local
    talk.snapshot = replace(talk.snapshot, layers=(talk.snapshot.layer("districts"),))
    for number, question in enumerate(["How many districts are in view?", "How many of those have over 5000 people?"]):
        answer = ask(talk, question)
        assert (answer.count, bool(talk.streamed), answer.usage.estimated) == (3 - number, True, False)
        assert (talk.reply.sent[0]["stream"], len(talk.reply.request.history)) == (True, 2 * number)
