import pytest

from mapchat.assistant.model_text import has_call, plan_in, spoken, spoken_so_far

PLAN = "from roads | filter kind = 'main'"
ARGUMENTS = f'{{"plan": "{PLAN}"}}'


@pytest.mark.parametrize(
    "text",
    [
        "<think>Perhaps\n7.</think>\n\nIn the west.",
        "The template opened this.</think>In the west.",
        "[THINK]Hm.[/THINK]In the west.",
        "<thought>Hm.</thought>In the west.<think>And then",
        '<tool_response>{"count": 7}</tool_response>In the west.',
        'In the west.[TOOL_RESULTS]{"count": 7}',
    ],
)
def test_reasoning_and_made_up_results_are_not_said(text):
    assert spoken(text) == "In the west."


def test_no_markup_shows_while_a_reply_comes():
    text = f'<think>Hm.</think>Wait.<tool_call>{{"name": "run_plan", "arguments": {ARGUMENTS}}}</tool_call>'
    assert {spoken_so_far(text[:end]) for end in range(len(text))} == {"Wait."[:end] for end in range(6)}


@pytest.mark.parametrize(
    "text",
    [
        f"```plan\n{PLAN}\n```",
        f'<tool_call>{{"name": "run_plan", "arguments": {ARGUMENTS}}}</tool_call>',
        f"[TOOL_CALLS]run_plan[ARGS]{ARGUMENTS}",
        f'<|python_tag|>{{"name": "run_plan", "parameters": {ARGUMENTS}}}',
        f'```json\n{{"name": "run_plan", "arguments": {ARGUMENTS}}}\n```',
        f"<function=run_plan>\n<parameter=plan>\n{PLAN}\n</parameter>\n</function>",
        f'[run_plan(plan="{PLAN}")]',
        ARGUMENTS,
    ],
)
def test_a_call_written_as_text_gives_its_plan(text):
    assert (has_call(text), plan_in(text)) == (True, PLAN)


@pytest.mark.parametrize(
    "text", ['I used "run_plan" (twice).', "See [[tool users#3]].", 'The plan: "build more". I think 3 < 4.']
)
def test_prose_is_left_alone(text):
    assert (spoken(text), has_call(text), plan_in(text)) == (text, False, None)
