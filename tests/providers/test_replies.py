"""Replies that have the status 200 and depart from the plain case."""

import json

import pytest

from mapchat.errors import ProviderError
from support.fake_service import PROVIDERS, Say

OPEN_QUESTION = "Where would you worry about care?"
HOSPITALS, STATIONS = (
    json.dumps({"plan": f"from {layer} | aggregate count"}) for layer in ("hospitals", "fire_stations")
)


def chunks(*deltas, stop="stop"):
    events = [{"choices": [{"delta": delta}]} for delta in deltas]
    return Say(events=[*events, {"choices": [{"delta": {}, "finish_reason": stop}]}])


def call(arguments, name="run_plan", **more):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **more}]}


def response(*content, reason=None):
    whole = {"status": "incomplete" if reason else "completed", "incomplete_details": reason and {"reason": reason}}
    output = [{"type": "message", "role": "assistant", "content": list(content)}]
    return Say(events=[{"type": f"response.{whole['status']}", "response": whole | {"output": output}}])


@pytest.mark.parametrize(
    "deltas",
    [
        [call(HOSPITALS, id="a"), call(STATIONS, id="b")],
        [call(HOSPITALS, id="a", index=0), call(STATIONS, id="b", index=0)],
        [call(HOSPITALS, id="", index=0), call(STATIONS, id="", index=0)],
        [call(HOSPITALS, id="a"), call(STATIONS, id="a")],
        [call(json.loads(HOSPITALS)), call(json.loads(STATIONS))],
        [call("", id="a", index=0), call(HOSPITALS, None, index=0), call("", id="b", index=0), call(STATIONS, None)],
        [
            call(HOSPITALS[:5], index=0),
            call(STATIONS[:5], index=1),
            call(HOSPITALS[5:], index=0),
            call(STATIONS[5:], index=1),
        ],
        [
            call(HOSPITALS[:5], id="a", index=0),
            call(HOSPITALS[5:], None, id="b", index=0),
            call(STATIONS, id="c", index=1),
        ],
    ],
    ids=["no index", "one index", "no id", "one id", "objects", "fragments", "interleaved", "an id for each fragment"],
)
def test_parallel_calls_stay_apart(talk, service, use, deltas):
    use("compatible")
    service.script.append(chunks(*deltas))
    talk.ask(OPEN_QUESTION)
    results = [message for message in service.bodies[-1]["messages"] if message["role"] == "tool"]
    assert [json.loads(result["content"]).get("count") for result in results] == [4, 5]
    assert len({result["tool_call_id"] for result in results}) == 2


def test_signatures_and_reasoning_go_back_with_their_calls(talk, service, use):
    use("compatible")
    signed, sealed = {"google": {"thought_signature": "sealed"}}, [{"type": "reasoning.encrypted", "data": "sealed"}]
    thoughts = [{"reasoning_content": "H"}, {"reasoning_content": "m.", "reasoning_details": sealed}]
    service.script.append(chunks(*thoughts, call(HOSPITALS, id="a", extra_content=signed), call(STATIONS, id="b")))
    talk.ask(OPEN_QUESTION)
    replayed = service.bodies[-1]["messages"][-3]
    assert [made.get("extra_content") for made in replayed["tool_calls"]] == [signed, None]
    assert (replayed["reasoning_content"], replayed["reasoning_details"]) == ("Hm.", sealed)


def test_content_that_is_a_list_of_parts(talk, service, use):
    use("compatible")
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    service.script.append(chunks({"content": [thought, {"type": "text", "text": "In the"}]}, {"content": " west."}))
    assert talk.ask(OPEN_QUESTION).text == "In the west."


@pytest.mark.parametrize(
    ("provider", "say", "says"),
    [
        (
            "compatible",
            chunks({"refusal": "I cannot"}, {"refusal": " help."}),
            r"refused to answer: I cannot help\. Re",
        ),
        ("compatible", chunks({"content": "In"}, stop="content_filter: PROHIBITED_CONTENT"), "content filter"),
        ("openai", response({"type": "refusal", "refusal": "No."}), r"refused to answer: No\. Re"),
        ("openai", response({"type": "output_text", "text": "In"}, reason="content_filter"), "content filter"),
    ],
)
def test_a_refusal_and_a_filter_are_named(talk, service, use, provider, say, says):
    use(provider)
    service.script.append(say)
    with pytest.raises(ProviderError, match=says):
        talk.ask(OPEN_QUESTION)


ONLY_REASONING = {
    "openai": response(reason="max_output_tokens"),
    "compatible": chunks({"content": "<think>First I should"}, stop="length"),
    "ollama": Say(events=[{"message": {"role": "assistant", "thinking": "Hm"}, "done": True, "done_reason": "length"}]),
    "anthropic": Say(
        events=[{"type": "message_delta", "delta": {"stop_reason": "max_tokens"}, "usage": {"output_tokens": 9}}]
    ),
}
LEAST_EFFORT = {
    "openai": {"reasoning": {"effort": "low"}},
    "compatible": {"reasoning_effort": "low"},
    "ollama": {"think": False},
    "anthropic": {"output_config": {"effort": "low"}},
}


def output_limit(body):
    return body.get("max_output_tokens") or body.get("max_tokens") or body["options"]["num_predict"]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_reply_that_is_all_reasoning_gets_more_room_once(talk, service, use, provider):
    use(provider)
    service.details = {"capabilities": ["completion", "tools", "thinking"]}
    service.script += [ONLY_REASONING[provider], Say("In the west."), *[ONLY_REASONING[provider]] * 2]
    assert talk.ask(OPEN_QUESTION).text == "In the west."
    first, second = service.bodies
    assert (output_limit(second) > output_limit(first), second | LEAST_EFFORT[provider]) == (True, second)
    with pytest.raises(ProviderError, match="before it began to answer"):
        talk.ask(OPEN_QUESTION)
