"""Sets aside the clauses that only give a question's occasion."""

from dataclasses import replace

from mapchat.planner.items import Item, first, merged
from mapchat.planner.lexicon import lexicon
from mapchat.planner.linking.vocabulary import PARTIAL
from mapchat.planner.words import is_english

_BINDING = (
    "number",
    "date",
    "cmp",
    "comparative",
    "or_more",
    "between",
    "not",
    "without",
    "outside",
    "farther",
    "only",
)
_ASKING = ("wh", "count", "how_much", "how_far", "how", "stat", "share", "nearest", "command")
_REQUESTS = ("i", "we", "can", "could", "would", "please", "give", "show", "tell")
_KEPT = ("all", "selected", "same_area", "point", "pin")


def without_preamble(items: list[Item]) -> list[Item]:
    """A clause that holds a number, a comparison or a negation is always kept."""
    clauses = [[merged(clause, now=True)] if _tells_of_a_move(clause) else clause for clause in _clauses(items)]
    main = max(reversed(clauses), key=_weight, default=[])
    kept: list[Item] = []
    names: list[Item] = []
    for clause in clauses:
        if clause is main:
            kept += _about(names, main)
        elif not _is_aside(clause, before=clause[0].start < main[0].start):
            kept += clause
        elif any(map(_is_noun, clause)) and not any(map(_is_noun, main)):
            kept += _from_its_subject(clause)
        else:
            said = {item.words for item in main}
            names += [item for item in clause[1:] if _is_proper_name(item) and item.words not in said]
            kept += [item for item in clause if item.any_of(*_KEPT)]
    return kept


def _is_aside(clause: list[Item], *, before: bool) -> bool:
    if first(clause, *_BINDING):
        return False
    strange = any(not item.tags for item in clause)
    if before:
        return strange or _opens_with(clause, "i", "we", "im")
    return strange and _is_purpose(clause) and not any(map(_is_noun, clause))


def _from_its_subject(clause: list[Item]) -> list[Item]:
    """The question's subject is in this clause, so only the strange words that lead up to it can go."""
    subject = next(at for at, item in enumerate(clause) if _is_noun(item))
    lead = (at for at in range(subject) if not clause[at].tags or "text" in clause[at])
    return clause[1 + max(lead, default=-1) :]


def _about(names: list[Item], main: list[Item]) -> list[Item]:
    """A name in the preamble is what "it" means; failing that, it is the place or what to measure from."""
    pronoun = next((item for item in main if item.words in (("it",), ("its",))), None)
    if pronoun and len(names) == 1:
        return [replace(names[0], pause="") if item is pronoun else item for item in main]
    return [*main, *(replace(name, pause="") for name in names)]


def _tells_of_a_move(clause: list[Item]) -> bool:
    """ "Panned over to the east side": the view itself says where to."""
    opening = next((item for item in clause if "filler" not in item), None)
    return opening is not None and "moved" in opening and not first(clause, "wh", "count", "instead", "layer", "number")


def _is_proper_name(item: Item) -> bool:
    return (any(map(str.isupper, item.text)) or len(item.words) > 1 or not is_english(item.words[0])) and any(
        link.sure for link in item.links("name")
    )


def _is_noun(item: Item) -> bool:
    return not item.any_of("soft", "thing") and any(
        link.score > PARTIAL for tag in ("layer", "value", "name") for link in item.links(tag)
    )


def _weight(clause: list[Item]) -> tuple[bool, bool, bool]:
    return (
        bool(first(clause, *_ASKING)),
        not _opens_with(clause, "for", "i", "we") or all(item.tags for item in clause),
        any(map(_is_noun, clause)),
    )


def _is_purpose(clause: list[Item]) -> bool:
    words = tuple(word for item in clause[:3] for word in item.words)
    return any(words[: len(purpose)] == purpose for purpose in lexicon().purposes)


def _opens_with(clause: list[Item], *words: str) -> bool:
    """But not as a courtesy does that leads into known words: "I would like the schools"."""
    opening = clause[0]
    courteous = len(clause) > 1 and all(item.tags for item in clause) and "filler" in opening and len(opening.words) > 1
    return not courteous and next((word for item in clause[:3] for word in item.words), "") in words


def _clauses(items: list[Item]) -> list[list[Item]]:
    """Sentences; and a comma parts a clause off too if that clause states a purpose."""
    clauses: list[list[Item]] = []
    for at, item in enumerate(items):
        by_comma = (
            item.pause == "comma"
            and bool(clauses)
            and (_is_purpose(clauses[-1]) or _tells_of_a_move(clauses[-1]) or _is_purpose(items[at:]))
        )
        # "For the audit I need ..." has no comma.
        turns = bool(clauses) and clauses[-1][0].words == ("for",) and "filler" in item and item.words[0] in _REQUESTS
        if not clauses or item.pause == "stop" or by_comma or turns:
            clauses.append([])
        clauses[-1].append(item)
    return clauses
