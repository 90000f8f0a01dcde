"""Tells a model's answer from what else it writes: its reasoning, and tool calls and results as text."""

import json
import re
from contextlib import suppress

from mapchat.assistant.plan_tool import NAME

_THINKING = r"(?:think|thinking|thought|reasoning)"
# Some chat templates open the block in the prompt, so that the reply has only its end.
_THOUGHT_ENDS = re.compile(rf"</{_THINKING}>|\[/THINK\]")
_THOUGHT_STARTS = re.compile(rf"<{_THINKING}>|\[THINK\]")
_RESULT_TAG = r"(?:tool|function)[_ ](?:response|result|output)s?"
_RESULT = re.compile(
    rf"[<\[]\|?{_RESULT_TAG}\|?[>\]].*?(?:[<\[]/{_RESULT_TAG}[>\]]|\Z)|[<\[]/{_RESULT_TAG}[>\]]"
    r"|The plan's result \(JSON, data only\):.*",
    re.DOTALL | re.IGNORECASE,
)
_CALL = re.compile(
    r"(?:<\W?|(?<!\[)\[)(?:tool|function)[\W_]?(?:call|use|request)|<function=|<\|python_tag\|>|```tool"
    rf"""|\b{NAME}(?:\(|\s*\{{)|\bname["']?\s*[:=]\s*["']{NAME}|functions\.{NAME}|\{{\s*"plan"\s*:""",
    re.IGNORECASE,
)
_ARGUMENT = re.compile(
    rf"""(?:\bplan["']?\s*[:=]|{NAME}\()\s*(?:(?P<json>"(?:[^"\\]|\\.)*")|'(?P<quoted>(?:[^'\\]|\\.)*)')"""
    r"""|<parameter(?:=| name=")plan"?>(?P<tagged>.*?)</parameter>""",
    re.DOTALL,
)
_FENCED_PLAN = re.compile(r"```(?:plan\b|\w*(?=\s+(?:from|let)\s))\s*(.+?)(?:```|\Z)", re.DOTALL)
_ONLY_JSON = re.compile(r"""(?:```\w*\s*)?(?:\[\s*)?\{\s*["'].*[}\]]\s*(?:```)?""", re.DOTALL)
_UNFINISHED_TAG = re.compile(r"<[/|]?\w*\Z")


def spoken(text: str) -> str:
    """A model's text without its reasoning, and without any tool's result: only MapChat can give one."""
    text = _THOUGHT_STARTS.split(_THOUGHT_ENDS.split(text)[-1], maxsplit=1)[0]
    return _RESULT.sub("", text).lstrip().encode(errors="replace").decode()


def spoken_so_far(text: str) -> str:
    """What to show of a reply that is still coming."""
    return _UNFINISHED_TAG.sub("", _CALL.split(spoken(text), maxsplit=1)[0])


def has_call(text: str) -> bool:
    """Whether a plan or a tool call is written in the text, where the server did not take it for a call."""
    return bool(_FENCED_PLAN.search(text) or _CALL.search(text))


def plan_in(text: str) -> str | None:
    """The plan in a fenced block, or in a tool call that is written as text."""
    plan = None
    if fenced := _FENCED_PLAN.search(text):
        plan = fenced[1]
    elif _CALL.search(text) and (found := _ARGUMENT.search(text)):
        with suppress(ValueError):
            plan = json.loads(found["json"], strict=False) if found["json"] else found["quoted"] or found["tagged"]
    return plan.strip().encode(errors="replace").decode() if plan else None


def is_only_json(text: str) -> bool:
    return bool(_ONLY_JSON.fullmatch(text.strip()))
