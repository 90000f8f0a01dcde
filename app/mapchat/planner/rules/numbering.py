"""Rules for features that go by a number."""

import re
from dataclasses import replace

import numpy as np

from mapchat.geo.arrays import NO_ROWS
from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.geo.text import fold
from mapchat.planner.items import Item, Link
from mapchat.planner.linking.linker import Linker
from mapchat.planner.linking.vocabulary import Vocabulary
from mapchat.planner.plans import missing
from mapchat.planner.rules.patterns import Match, Rewritten, Rules

rules = Rules()
_KEY_FIELD = re.compile(r"(?!osm|object)(.*[_ ])?(id|no|numbers?|refs?)")


@rules.on("layer row number")
def row_of_layer(match: Match, _: Linker) -> Rewritten:
    layer, row = match["layer"].links("layer")[0].layer, int(match["number"]["number"])
    if not 0 <= row < len(layer.data):
        raise missing(f"{layer.name} has no row {row}.")
    return match.becomes(name=[Link(layer, 1, rows=(row,), label=layer.labels(np.array([row]))[0])])


@rules.on("noun=layer|field sign=count|without|field? number")
def numbered_feature(match: Match, linker: Linker) -> Rewritten:
    """ "district 7" or "zip 12345": the feature with that number, or the value of a field."""
    noun, number, sign = match["noun"], match["number"], match.get("sign")
    if not number.text.replace(".", "", 1).isdigit() or match.precedes("or_more", "dash", "plain_unit"):
        return None
    if (sign and sign.words not in (("#",), ("no",), ("number",), ("id",))) or (number.pause and not sign):
        return None
    if noun.plural and "layer" in noun and not match.precedes("and", "or") and not sign:
        return None
    names = _numbered(noun, number, linker)
    if not names:
        _refuse_absent_number(noun, number, match)
        return None
    values = [
        Link(link.layer, link.score, link.field, (number.text,)) for link in noun.links("field") if link.score > 0.8
    ]
    return match.becomes(name=names, numbered=noun, **({"value": values} if values else {}))


@rules.on("numbered and|or? number", "numbered and|or number")
def another_numbered_feature(match: Match, linker: Linker) -> Rewritten:
    """ "districts 2 and 3" """
    noun, number = match["numbered"]["numbered"], match["number"]
    names = _numbered(noun, number, linker)
    if not names or match.precedes("field", "unit", "or_more") or not (match.get("and") or number.pause == "comma"):
        return None
    return [*match.items[:-1], number.retagged(name=names, numbered=noun)]


@rules.on("number")
def bare_code(match: Match, linker: Linker) -> Rewritten:
    """ "in 12345": a long number that is a polygon's name."""
    number = match["number"]
    leads = ("in", "of", "for", "instead", "and", "or", "from", "to", "relation", "outside", "is")
    is_code = number.text.isdigit() and len(number.text) >= 5
    if not is_code or (match.before and not match.follows(*leads)) or match.precedes("field"):
        return None
    polygons = [Link(v.layer, 1) for v in linker.vocabularies.values() if v.layer.shapes.kind == Kind.POLYGON]
    zips = [replace(link, values=(number.text,)) for link in linker.fields(("zip",)) if match.follows("in")]
    tags = {"name": _numbered(number.retagged(layer=polygons), number, linker), "value": zips}
    return [number.retagged(**{tag: links for tag, links in tags.items() if links})] if any(tags.values()) else None


def _refuse_absent_number(noun: Item, number: Item, match: Match) -> None:
    """Where the features go by number, "district 9" can mean nothing else."""
    if noun.plural or match.precedes("field", "layer", "unit", "value"):
        return
    for link in noun.links("layer"):
        label = link.layer.data.label_column
        if label is not None and label.numbers is not None and link.layer.shapes.kind == Kind.POLYGON:
            raise missing(f"{link.layer.name} has no {link.layer.title(label.name)} {number.text}.")


def _numbered(noun: Item, number: Item, linker: Linker) -> list[Link]:
    """In each layer that the noun could name, the feature with that number."""
    scores = {link.layer: link.score for link in noun.links("layer")}
    found = (_with_number(noun, number, linker.vocabularies[layer.id]) for layer in scores)
    return [replace(link, score=link.score * scores[link.layer]) for link in found if link]


def _with_number(noun: Item, number: Item, vocabulary: Vocabulary) -> Link | None:
    layer, label = vocabulary.layer, vocabulary.layer.data.label_column
    for column in _numbering_columns(noun, vocabulary):
        rows = NO_ROWS if column.numbers is None else np.flatnonzero(column.numbers == number["number"])
        if len(rows) == 1 or (len(rows) and column is label):
            return Link(layer, 1, column.name, (number.text,), tuple(rows.tolist()), layer.labels(rows[:1])[0])
        if column is label and column.type == "text" and len(parts := vocabulary.as_part_of_name(number.words)) == 1:
            return replace(parts[0], score=0.9, field=column.name)
    return None


def _numbering_columns(noun: Item, vocabulary: Vocabulary) -> list[Column]:
    """The likeliest first."""
    layer = vocabulary.layer
    links = [*vocabulary.as_field((*noun.words[-1:], "number")), *noun.links("field", layer)]
    keys = [column for name, column in layer.columns.items() if _KEY_FIELD.fullmatch(fold(name))]
    label = [] if layer.data.label_column is None else [layer.data.label_column]
    return list(dict.fromkeys([*label, *(link.column for link in links), *keys]))
