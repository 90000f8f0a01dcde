"""The shared analysis questions, answered by plans.

A model wrote the plans in `analysis/` from the plan reference and `mapchat context` alone, and they are kept
as it wrote them. Each is keyed by its conversation and turn.
"""

import json
import runpy
from pathlib import Path

import pytest

from mapchat.workspace import scripting
from support.data import SHARED, needs_shared

PLANS = sorted((Path(__file__).parent / "analysis").glob("*.json"))
NOT_FOR_PLANS = ("streets", "command", "unanswerable")


@needs_shared
@pytest.mark.parametrize("path", PLANS, ids=[path.stem for path in PLANS])
def test_each_turn_gets_its_expected_answer(path):
    judge = runpy.run_path(SHARED / "questions" / "score.py")["judge"]
    folder, plans = SHARED / "questions" / "analysis", json.loads(path.read_text(encoding="utf-8"))
    suite = json.loads((folder / path.name).read_text(encoding="utf-8"))
    sources = [
        SHARED / "data" / name if (SHARED / "data" / name).exists() else folder / name for name in suite["sources"]
    ]
    workspace, verdicts = scripting.open_for_questions(sources), {}
    for talk, turns in enumerate(suite["conversations"]):
        for number, turn in enumerate(turns):
            if turn["kind"] not in NOT_FOR_PLANS:
                pose = {key: turn[key] for key in ("bbox", "select", "hide") if key in turn}
                inquiry = scripting.Inquiry(plan=plans[f"{talk}.{number}"], session=str(talk), **pose)
                verdicts[f"{talk}.{number}"] = judge(scripting.answer(workspace, inquiry).model_dump(mode="json"), turn)
    assert verdicts == dict.fromkeys(plans, "right")
