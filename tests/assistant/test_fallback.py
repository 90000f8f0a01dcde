"""What is answered when a model gives no answer."""

import json

import pytest

from mapchat.errors import InputError, ProviderError
from mapchat.workspace import scripting
from support.fake_service import Say

OPEN_QUESTION = "Where would you worry about care?"
BIG_HOSPITALS = "how many hospitals have over 100 beds"
BROKEN = Say("the runner broke", status=400)


@pytest.fixture(autouse=True)
def _model(use):
    use("ollama")


def test_the_built_in_answer_stands_in_and_can_be_followed_up(talk, service):
    service.script.append(BROKEN)
    answer = talk.ask(BIG_HOSPITALS)
    assert (answer.status, answer.count, answer.usage, talk.reply.turn.provider) == ("answered", 2, None, "builtin")
    assert "the runner broke" in talk.reply.turn.answer.model_error
    assert "Sent to ollama/tiny, request 1" in talk.reply.debug_text()
    following = talk.ask("total beds of those")
    assert (following.value, following.model_error) == (550, None)
    assert "the runner broke" not in json.dumps(service.bodies)


def test_a_script_is_told_and_a_declined_question_stays_an_error(service, town_files):
    workspace = scripting.open_for_questions(town_files)
    service.script += [BROKEN] * 2
    given, failed = (
        scripting.answer_json(workspace, json.dumps({"question": text}).encode()).model_dump(mode="json")
        for text in (BIG_HOSPITALS, OPEN_QUESTION)
    )
    assert (given["status"], given["count"], failed["status"]) == ("answered", 2, "error")
    assert given["text"].endswith(f"\nThis is the built-in answer, since the model gave none. {given['modelError']}")


def test_a_built_in_answer_that_names_private_values_is_withheld_afterwards(talk, service):
    talk.snapshot = talk.snapshot.with_layer(talk.snapshot.layer("hospitals").with_marks(frozenset({"NAME"})))
    service.script.append(BROKEN)
    assert "Riverside" in talk.ask("hospitals with over 100 beds").text
    talk.ask(OPEN_QUESTION)
    assert "Riverside" not in json.dumps(service.bodies)


def test_wrong_settings_stay_an_error(talk, use):
    use("ollama", model="")
    with pytest.raises(InputError, match="No model is chosen"):
        talk.ask(BIG_HOSPITALS)


@pytest.mark.parametrize(
    "text",
    [
        '<tool_response>{"error": "No such tool"}</tool_response>',
        '<tool_response>{"error": "No such',
        '{"error": "No such tool"}',
        '```json\n{"count": 7}\n```',
        'Let me look. <tool_call>{"name": "search", "arguments": {}}</tool_call>',
        "<think>Hm.</think>",
    ],
)
def test_an_imitated_tool_is_no_answer(talk, service, text):
    service.script += [Say(text)] * 2
    with pytest.raises(ProviderError, match="no answer"):
        talk.ask(OPEN_QUESTION)
    answer = talk.ask(BIG_HOSPITALS)
    assert (answer.count, "Northgate" in answer.text, "no answer" in answer.model_error) == (2, True, True)


def test_json_is_an_answer_when_it_is_asked_for(talk, service):
    service.script.append(Say('{"hospitals": 4}'))
    assert talk.ask("Sum up the care here as JSON").text == '{"hospitals": 4}'


def test_a_call_written_as_text_is_run_and_its_made_up_result_is_dropped(talk, service):
    written = (
        '<tool_call>{"name": "run_plan", "arguments": {"plan": "from hospitals | aggregate sum(BEDS)"}}</tool_call>'
    )
    service.script += [Say(f'{written}<tool_response>{{"value": 7777}}'), Say("<think>Easy.</think> 590 beds.")]
    answer = talk.ask(OPEN_QUESTION)
    assert (answer.text, answer.value, "7777" in json.dumps(service.bodies)) == ("590 beds.", 590, False)
    assert not any("<" in shown or "Easy" in shown for shown in talk.streamed)
