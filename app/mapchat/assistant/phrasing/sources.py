"""The sentence that names the layers and the fields which an answer's own words do not."""

import re

from mapchat.engine.result import Result
from mapchat.geo.shapes import Kind
from mapchat.geo.text import fold, name_words
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.subject import Subject
from mapchat.plan.wording.names import layer_noun
from mapchat.project.map_layer import MapLayer

_MOST_LAYERS = 8  # beyond this the plan reads the whole map


def sources_remark(result: Result, text: str) -> str | None:
    """The sentence that names the data used, such as "Source: tracts (TOT_POP), cities (outline of Frisco)."."""
    nodes = [*n.walk(result.plan)]
    layers = {layer.id: layer for node in nodes if isinstance(node, n.Source) for layer in node.schema.layers}
    details: dict[str, list[str]] = {layer: [] for layer in layers}
    for node in nodes:
        for key, name in sorted(node.field.lineage) if isinstance(node, n.Name) and node.field.stored else ():
            if (
                (layer := layers.get(key))
                and not _says(text, layer.title(name))
                and layer.columns.get(name) is not layer.data.label_column
            ):
                details[key].append(layer.title(name))
        related = related_of(is_call(node, "any"))
        if related and related.kind == "containing" and related.table.schema.shape == Kind.POLYGON:
            place = Subject.of(related.table).name
            for polygons in related.table.schema.layers if place else ():
                details[polygons.id].append(f"outline of {'number ' * str(place).isdigit()}{place}")
    entries = [
        layer.name + f" ({', '.join(dict.fromkeys(details[key]))})" * bool(details[key])
        for key, layer in layers.items()
        if details[key] or not _names(text, layer)
    ]
    return f"Source: {', '.join(entries)}." if entries and len(layers) <= _MOST_LAYERS else None


def _says(text: str, words: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(fold(words))}(?!\w)", fold(text)) is not None


def _names(text: str, layer: MapLayer) -> bool:
    """A feature's name, such as "Kent Fire Station", does not say that the layer was used."""
    noun = layer_noun(layer)
    is_its_name = {*name_words(layer.name)} <= {*name_words(noun.many)}
    said = text[:1].lower() + text[1:]
    return layer.name in text or (is_its_name and (noun.one in said or noun.many in said))
