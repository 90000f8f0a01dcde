"""How many features match, as a part of a whole where there is one: "5 of the 12 schools (42%) have no pool"."""

from dataclasses import replace

from mapchat.assistant.phrasing.text import Wording
from mapchat.engine.surroundings import whole_of
from mapchat.plan import nodes as n
from mapchat.plan.wording.names import with_article
from mapchat.plan.wording.things import Clause, Things

_LEAST_FOR_A_SHARE = 10


def finding(words: Wording) -> str:
    things, count = words.things, words.count
    if things is None or not things.can_be_said or things.is_cut or words.result.count is None:
        return words.features()
    setting, predicate = things.setting, things.predicate(is_one=count == 1)
    if not count and any(clause.rest.startswith(("no ", "in no ", "not ")) for clause in things.findings):
        match things.findings:  # "none have no …" is hard to read
            case [Clause("have", lacked)]:
                return f"None of {setting.the()} lacks {with_article(lacked.removeprefix('no '))}"
        return f"no {things.words()}"
    if (found := whole(words)) is None or found[0] < 2:
        return f"{setting.counted(count)} {predicate}"
    size, among = int(found[0]), found[1]
    if count in (0, size):
        lead = ("None of" if size > 2 else "Neither of") if not count else "All of" if size > 2 else "Both of"
        return f"{lead} {among.the(size)} {things.predicate(is_one=lead == 'Neither of')}"
    share = f" ({percent_text(count, size)})" * (size >= _LEAST_FOR_A_SHARE)
    return f"{count:,} of {among.the(size)}{share} {predicate}"


def whole(words: Wording, *, total: bool = False) -> tuple[float, Things] | None:
    """The count or the total without the findings, and its words. None where a share of it would mislead."""
    result, things = words.result, words.things
    if not (things and things.scene) or any(clause.is_about_one for clause in things.findings):
        return None
    is_plain = all(isinstance(step, n.Filter | n.Sort) for step in words.rows.steps)
    read = {node.field.title for node in n.walk(things.scene) if isinstance(node, n.Name)}
    if not is_plain or result.caveats.unusable.keys() - read:  # those left out are neither in the part nor out of it
        return None
    everywhere = bool(things.place) and result.outside_view == 0 and not things.scope
    among = words.reader.subject(things.scene, needs_view=not everywhere)
    size = whole_of(result, things.scene, total=total, everywhere=everywhere)
    return None if size is None or among is None else (size, replace(among, noun=things.noun))


def percent_text(part: float, total: float) -> str:
    """The share as a whole percent, but never 0% of something or 100% of less than all."""
    share = 100 * part / total
    if 1 <= share <= 99 or share in (0, 100):
        return f"{int(share + 0.5)}%"
    return f"{share:.1f}%" if 0.1 <= share <= 99.9 else "under 0.1%" if share < 1 else "over 99.9%"
