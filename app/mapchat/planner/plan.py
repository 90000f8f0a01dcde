"""Reads one question."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import ValidationError

from mapchat.conversation.answer import Choice
from mapchat.conversation.turn import Turn
from mapchat.errors import MapChatError
from mapchat.planner import rules_comparisons, rules_grammar, rules_literals
from mapchat.planner.binder import bind, check_all_used
from mapchat.planner.carrying import in_same_area
from mapchat.planner.clauses import without_preamble
from mapchat.planner.courtesies import without_courtesies
from mapchat.planner.fields import unit_in_name
from mapchat.planner.followups import follow_up
from mapchat.planner.items import GLUE, Item, best, first
from mapchat.planner.lexicon import lexicon
from mapchat.planner.linker import Linker
from mapchat.planner.phrase import Draft, Phrase
from mapchat.planner.plans import Decline, Plan, missing, not_understood, unclear
from mapchat.planner.reports import draft_for
from mapchat.planner.scene import Scene
from mapchat.planner.words import words_of
from mapchat.project.snapshot import Snapshot
from mapchat.query.fields import COMPUTED_TITLES, field_list
from mapchat.query.units import base_unit

MAX_WORDS = 120


def plan_question(question: str, snapshot: Snapshot, turns: Sequence[Turn] = ()) -> Plan:
    """Raises Decline unless every content word has found its use."""
    if len(question.split()) > MAX_WORDS:
        raise not_understood(
            f"That is more than the {MAX_WORDS} words that I can read at once. Ask one short question."
        )
    return _plan(Scene(question, snapshot, turns, Linker(snapshot)))


def _plan(scene: Scene, *, offer: bool = True) -> Plan:
    items = without_preamble(scene.linker.link(scene.question))
    scene.notes += scene.linker.corrections
    items = without_courtesies(rules_literals.rules.apply(items, scene.linker))
    if unknown := [item for item in items if not item.tags or item.tags.keys() == {"quoted"}]:
        raise _unknown_words(unknown, items, scene, offer=offer)
    items = rules_comparisons.rules.apply(rules_grammar.rules.apply(items, None), None)
    scene.says_view = bool(first(items, "view"))
    try:
        plan = _intent(items, scene) or Plan(query=_finished(items, scene).query())
    except ValidationError as error:
        raise not_understood("That question has more parts than one query can hold. Ask it in steps.") from error
    asks_whether = words_of(scene.question)[:1] in (("is",), ("are",), ("does",), ("do",), ("has",))
    yes_or_no = asks_whether and not first(items, "wh", "or") and plan.query is not None and plan.query.report == "list"
    return replace(plan, yes_or_no=yes_or_no, notes=tuple(dict.fromkeys(scene.notes)))


def _finished(items: list[Item], scene: Scene) -> Draft:
    draft = follow_up(items, scene) or draft_for(items, scene)
    subjects = [draft.subject, *draft.subject.plus]
    if draft.report == "share" and draft.to:
        subjects.append(draft.to)
    there = (
        first(items, "loose_there")
        and scene.previous
        and scene.previous.answer.query
        and scene.previous.answer.query.subject.spatial
    )
    for phrase in subjects:
        if first(items, "same_area") or (
            there and phrase.scope == "view" and not phrase.spatial and not scene.says_view
        ):
            in_same_area(phrase, scene)
        if first(items, "all"):
            _everywhere(phrase)
        elif scene.says_view and phrase.name and phrase.scope == "layer" and draft.report == "statistic":
            phrase.scope = "view"  # "how much of river X is in view"
        elif scene.says_view and phrase.scope in ("turn", "selection") and _tests_the_view(items):
            phrase.in_view = True
    units = [item[tag] for item in items for tag in ("unit_asked", "unit", "unit_of") if tag in item]
    units += [item["test"].unit for item in items if "test" in item and item["test"].unit]
    asked = first(items, "unit_only")
    if asked and not _has_measures(draft) and not _in_stored_unit(draft, asked["unit_asked"]):
        raise not_understood(f"“{asked.text}” asks for a length, an area or a distance, but of what?")
    if units:
        draft.options["unit"] = asked["unit_asked"] if asked else units[0]
    return draft


def _has_measures(draft: Draft) -> bool:
    subject = draft.subject
    fields = [draft.options.get("field"), subject.order and subject.order.by, subject.order and subject.order.field]
    stored = draft.options.get("field") and draft.options["field"] not in COMPUTED_TITLES
    return not stored and bool(draft.to or subject.spatial or any(base_unit(str(field)) for field in fields))


def _in_stored_unit(draft: Draft, unit: str) -> bool:
    """Whether the field asked for says that it is in this unit, as DEPTH_FT does."""
    field = draft.options.get("field") or (draft.subject.order.by if draft.subject.order else "")
    return any(lexicon().phrases.get((word,), {}).get("unit") == unit for word in unit_in_name(field))


def _tests_the_view(items: list[Item]) -> bool:
    """ "which of those are in view", and not "those on the map"."""
    at = next(at for at, item in enumerate(items) if "view" in item)
    return bool(first(items[max(at - 2, 0) : at], "is", "only", "ones")) or items[at].words[0] in ("can", "do")


def _everywhere(phrase: Phrase) -> None:
    for each in filter(
        None,
        (
            phrase,
            phrase.order_to if phrase.order and phrase.order.statistic else None,
            *(to for _, to in phrase.spatial),
        ),
    ):
        if each.scope == "view":
            each.scope, each.coordinates = "layer", None


def _intent(items: list[Item], scene: Scene) -> Plan | None:
    """What is asked, if it is not a query."""
    content = [item for item in items if not item.any_of(*GLUE) or item.any_of("layer", "intent", "command", "details")]
    if not items:
        return Plan("help") if not {"again", "refresh"} & set(scene.question.lower().strip("?.! ").split()) else None
    intent = first(content, "intent")
    if intent and all(
        item is intent or (intent["intent"] == "fields" and item.any_of("layer", "pronoun")) for item in content
    ):
        layers = [link.layer.id for item in content for link in best(item.links("layer"))]
        return Plan(intent["intent"], layers=tuple(layers))
    if content and "command" in content[0] and not ("layer" in content[0] or "value" in content[0]):
        return _command(content[0], [item for item in items if item is not content[0]], scene)
    if (
        first(items, "layer_word")
        and len(content) == 1
        and "layer" in content[0]
        and scene.question.lower().split()[0] in ("show", "display")
    ):
        return Plan("show", layers=(_only_layer(content[0], scene),))
    summarising = all(item.any_of("details", "breakdown", "selected") for item in content)
    if summarising and first(content, "selected") and len(content) > 1:
        return Plan("selection_summary")
    asks = (
        first(items, "wh", "thing")
        or content
        or (len(items) == 1 and items[0].words != ("here",) and not scene.previous)
    )
    if (
        summarising
        and not first(content, "selected")
        and asks
        and first(items, "view", "details", "breakdown")
        and not first(items, "instead", "now")
    ):
        return Plan("summary")
    return None


def _only_layer(item: Item, scene: Scene) -> str:
    links = best(item.links("layer"))
    if len(links) > 1:
        raise unclear(f"Which layer is “{item.text}”?", [scene.reworded(item, link.layer.name) for link in links])
    return links[0].layer.id


def _command(command: Item, items: list[Item], scene: Scene) -> Plan:
    kind = command["command"]
    if kind in ("show", "hide"):
        layers = [item for item in items if "layer" in item]
        check_all_used([item for item in items if item not in layers])
        if not layers:
            raise unclear(
                "Which layer?",
                [Choice(label=layer.name, question=f"{command.text} {layer.name}") for layer in scene.snapshot.layers],
            )
        return Plan(kind, layers=tuple(_only_layer(item, scene) for item in layers))
    if kind not in ("zoom", "select"):
        check_all_used(items)
        return Plan(kind)
    bound = bind(items, scene)
    check_all_used(bound.rest)
    for phrase in (bound.phrase, *bound.phrase.plus):
        if first(items, "same_area"):
            in_same_area(phrase, scene)
        elif first(items, "all") or (kind == "zoom" and not scene.says_view and not phrase.limit):
            _everywhere(phrase)
    return Plan(kind, Draft(bound.phrase).query())


def _unknown_words(unknown: list[Item], items: list[Item], scene: Scene, *, offer: bool) -> Decline:
    spans: list[Item] = []
    for item in unknown:
        if spans and not scene.question[spans[-1].end : item.start].strip(" -"):
            spans[-1] = Item(scene.question[spans[-1].start : item.end], spans[-1].start, item.end, ())
        else:
            spans.append(item)
    words = " or ".join(f"“{span.text.strip(chr(34))[:60]}”" for span in spans[:4])
    layers = list(dict.fromkeys(link.layer for item in items for link in best(item.links("layer"))))
    if not layers and first(items, "pronoun", "name", "value"):
        layers = list(scene.layers_of(first(items, "pronoun", "name", "value") or items[0]))
    choices = _rewordings(spans, items, scene) if offer else []
    if len(layers) == 1:
        return missing(
            f"Nothing in the data matches {words}: no layer, field, value or place. "
            f"The fields of {layers[0].name} are: {field_list(layers[0])}.",
            choices,
        )
    names = scene.layer_names
    if layers or first(items, "view", "count", "in", "nearest", "all") or len(items) <= len(unknown) + 1 <= 3:
        return missing(
            f"Nothing in the data matches {words}: no layer, field, value or place. The layers are: {names}.", choices
        )
    return not_understood(f"I did not understand {words}. I answer questions about these layers: {names}.", choices)


def _rewordings(spans: list[Item], items: list[Item], scene: Scene) -> list[Choice]:
    """Questions that can be answered, to offer in its place."""
    noun = first(items, "layer")
    if noun is None:
        return []
    options = [f"{noun.text} in view"]
    layer = noun.links("layer")[0].layer
    if len(spans) == 1 and any(word in scene.vocabulary(layer).index.names_with for word in spans[0].words):
        options.insert(0, f'{noun.text} with "{spans[0].text}" in the name')
    choices = []
    for question in options:
        try:
            _plan(Scene(question, scene.snapshot, (), scene.linker), offer=False)
        except (Decline, MapChatError):
            continue
        choices.append(Choice(label=question, question=question))
    return choices
