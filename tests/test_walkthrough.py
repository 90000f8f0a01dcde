"""docs/walkthrough.md, followed on the sample map. Each quotation starts the answer to the step before it."""

import re

from mapchat.assistant.revising import catalogue_of, with_changed_plan
from mapchat.workspace import scripting
from mapchat.workspace.commands import SetView
from mapchat.workspace.reporting import likely_findings
from support.data import ROOT

PAGE = (ROOT / "docs" / "walkthrough.md").read_text(encoding="utf-8")


def test_the_walk_gives_what_the_page_says():
    workspace = scripting.open_workspace([])
    chat, quoted = workspace.chat, []
    for question, key, quotation in re.findall(r"[Aa]sk `(.+?)`|(Ctrl\+0|\*\*Change\*\*)|^> (.+)", PAGE, re.MULTILINE):
        if question:
            chat.ask(question)
        elif key == "Ctrl+0":
            workspace.do(SetView(workspace.snapshot.extent().padded()))
        elif key:
            last = chat.turns[-1]
            plan = last.answer.plan.replace("3 min", "4 min")
            chat.revise(with_changed_plan(last, plan, catalogue_of(last, chat.turns, workspace.snapshot)))
        else:
            quoted.append(quotation)
            assert chat.turns[-1].answer.text.startswith(quotation)
    assert len(quoted) == PAGE.count("\n> ") == 7
    assert [turn.answer.count for turn in likely_findings(chat.turns, workspace.snapshot)] == [5, 16]
    workspace.close()
