"""Each provider, through its real SDK, against a strict fake."""

import json
import socket
import threading

import pytest

from mapchat.assistant.model import MAX_TOOL_ROUNDS, try_connection
from mapchat.errors import CancelledError, ProviderError
from mapchat.progress import Progress, tracking
from mapchat.providers.connection import list_models
from mapchat.providers.endpoint import endpoint_of
from support.fake_service import KEY, PROVIDERS, Say

OPEN_QUESTION = "Where would you worry about care?"
BIG_HOSPITALS = {"plan": "from hospitals in view | filter BEDS > 100"}


@pytest.fixture(params=PROVIDERS, autouse=True)
def provider(request, use):
    use(request.param)
    return request.param


def test_order_streaming_and_a_name_from_turn_one(talk, service):
    service.script += [Say("Hello there."), Say("Noted."), Say("You are the duty planner.")]
    for question in ("Call me the duty planner.", OPEN_QUESTION, "What did I say to call me?"):
        answer = talk.ask(question)
    roles, texts = zip(*service.messages(), strict=True)
    assert roles == ("system", "user", "assistant", "user", "assistant", "user")
    assert texts[1:5] == ("Call me the duty planner.", "Hello there.", OPEN_QUESTION, "Noted.")
    question, _, context = texts[5].split("\n", 2)
    assert (question, json.loads(context.partition("\n")[2])["layers"][0]["totalCount"]) == (
        "What did I say to call me?",
        3,
    )
    assert (answer.text, talk.streamed[-2:]) == (
        "You are the duty planner.",
        ["You are the duty ", "You are the duty planner. "],
    )
    assert answer.usage.model_dump() == {"inputTokens": 100, "outputTokens": 10, "estimated": False}
    assert (talk.reply.sent[0].get("messages") or talk.reply.sent[0]["input"]) == (
        service.bodies[-1].get("messages") or service.bodies[-1]["input"]
    )


def test_the_tool_loop_returns_errors_and_then_results(talk, service):
    wrong_field = {"plan": "from hospitals\nfilter SIZE = 1"}
    service.script += [
        Say(calls=['{"plan": ', wrong_field]),
        Say("Let me retry.", [BIG_HOSPITALS]),
        Say("2 hospitals, led by [[hospitals#0]]."),
    ]
    answer = talk.ask(OPEN_QUESTION)
    results = [json.loads(text) for role, text in service.messages() if role == "tool"]
    assert (
        "error" in results[0],
        "Line 2: hospitals has no field SIZE" in results[1]["error"],
        results[2]["count"],
    ) == (
        True,
        True,
        2,
    )
    assert (answer.text, answer.unverified, [f.row for f in answer.features]) == (
        "2 hospitals, led by Northgate General.",
        [],
        [0, 2],
    )
    assert answer.usage.input_tokens == 300
    talk.store.settings = talk.store.settings.model_copy(update={"provider": "builtin"})
    assert talk.ask("total beds of those").value == 550


def test_a_server_that_cannot_stream(talk, service):
    service.streams = False
    assert talk.ask(OPEN_QUESTION).text == "Fine."


def test_a_model_with_no_tools_gets_the_proposal(talk, service):
    service.tools = False
    assert talk.ask("how many hospitals have over 100 beds").count == 2
    assert not service.bodies[-1].get("tools")
    proposal = json.loads(service.messages()[-1][1].rpartition("\n")[2])["proposal"]
    assert (proposal["plan"], proposal["count"]) == ("from hospitals in view\nfilter BEDS > 100\naggregate (count)", 2)


def test_a_model_with_no_tools_returns_a_plan_in_its_reply(talk, service):
    service.tools = False
    service.script += [
        Say("```plan\nfrom hospital\n```"),
        Say("Sorry.\n```plan\nfrom hospitals | aggregate sum(BEDS)\n```"),
        Say("They have 590 beds."),
    ]
    answer = talk.ask(OPEN_QUESTION)
    assert (answer.text, answer.value, answer.unverified) == ("They have 590 beds.", 590, [])
    roles, texts = zip(*service.messages()[-4:], strict=True)
    assert roles == ("assistant", "user") * 2
    assert ("Did you mean hospitals?" in texts[1], '"value":590' in texts[3]) == (True, True)


@pytest.mark.parametrize(
    ("script", "says"),
    [
        ([Say(f"bad key {KEY}", status=401)], "did not accept the API key. Check"),
        ([Say("no such model", status=404)], "no model “tiny”.*Pick a model"),
        ([Say("slow down", status=429)] * 4, "rate limit.*Wait"),
        ([Say(f"broke on {KEY}", status=500)] * 4, r"broke on \[key\]\. Retry"),
        ([Say("moved", status=307)], "redirects"),
        ([Say("Half of a reply", ending="cut")], "cut off.*retry"),
        ([Say("Half of a reply", ending="stall")], "sent nothing for 1 seconds"),
        ([Say("")], "empty"),
        ([Say(calls=[{"plan": "nonsense"}])] * (MAX_TOOL_ROUNDS + 1), "last plan failed.*Reword"),
    ],
)
def test_a_failure_has_a_remedy_and_stores_nothing(talk, service, store, use, provider, script, says):
    use(provider, timeout_seconds=1 if script[0].ending == "stall" else 30)
    service.script += script
    with pytest.raises(ProviderError, match=says):
        talk.ask(OPEN_QUESTION)
    assert store.load("talk").turns == ()


def test_a_refused_connection(talk, use, provider):
    with socket.socket() as bound:  # ours, and not listening
        bound.bind(("127.0.0.1", 0))
        use(provider, base_url=f"http://127.0.0.1:{bound.getsockname()[1]}")
        with pytest.raises(ProviderError, match=r"Cannot connect.*running"):
            talk.ask(OPEN_QUESTION)


def test_stop_ends_a_stalled_stream(talk, service, store):
    service.script.append(Say("Half of a reply", ending="stall"))
    progress = Progress()
    talk.streamed = type("Stopper", (), {"append": lambda *_: threading.Timer(0.05, progress.cancel).start()})()
    with tracking(progress), pytest.raises(CancelledError):
        talk.ask(OPEN_QUESTION)
    assert store.load("talk").turns == ()


def test_an_overflow_is_retried_with_less(talk, service):
    service.script.append(Say("prompt is too long", status=400))
    assert talk.ask(OPEN_QUESTION).text == "Fine."
    assert len(json.dumps(service.bodies[1])) < len(json.dumps(service.bodies[0]))


def test_only_the_endpoints_own_key_is_sent(talk, service, use, provider, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OLLAMA_API_KEY"):
        monkeypatch.setenv(name, "foreign-secret")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "x-secret: foreign-secret")
    talk.ask(OPEN_QUESTION)
    assert KEY in str(service.headers[-1])
    use(provider, api_key="")
    talk.ask(OPEN_QUESTION)
    assert not {"authorization", "x-api-key"} & {name.lower() for name in service.headers[-1]}
    assert "foreign-secret" not in "".join(map(str, service.headers))


def test_listing_models_and_testing_the_connection(store, service):
    endpoint = endpoint_of(store.settings)
    assert (list_models(endpoint), try_connection(endpoint)) == (
        ["tiny"],
        "tiny answered. MapChat will use a window of 8,192 tokens.",
    )
