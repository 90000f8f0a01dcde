"""What the Edit menu calls a change, worked out from the project before and after it."""

from collections.abc import Sequence

from mapchat.geo.text import and_list, shortened
from mapchat.project.map_layer import MapLayer
from mapchat.project.project import Preferences

_MOST_CHARACTERS = 40  # of a layer's name
_PREFERENCES = {"instructions": "Instructions", "basemap": "Basemap", "basemap_credit": "Basemap", "glossary": "Terms"}


def name_of_change(before: Sequence[MapLayer], after: Sequence[MapLayer], was: Preferences, now: Preferences) -> str:
    """Such as "Hide parks" or "Add 3 Layers". Of several changes, it names the one that the others follow from."""
    old, new = ({layer.id: layer for layer in layers} for layers in (before, after))
    if added := [layer for layer in after if layer.id not in old]:
        is_drawn = all(layer.entry.recipe and not layer.entry.recipe.plan for layer in added)
        return "Draw Area" if is_drawn else f"Add {_named(added)}"
    if removed := [layer for layer in before if layer.id not in new]:
        return f"Remove {_named(removed)}"
    if changed := [(verb, old[layer.id]) for layer in after if (verb := _verb(old[layer.id], layer))]:
        verbs = {verb for verb, _ in changed}
        return f"{verbs.pop() if len(verbs) == 1 else 'Change'} {_named([layer for _, layer in changed])}"
    if list(old) != list(new):
        return "Reorder Layers"
    titles = dict.fromkeys(title for name, title in _PREFERENCES.items() if getattr(was, name) != getattr(now, name))
    return f"Change {and_list(list(titles)) or 'Project'}"


def _named(layers: Sequence[MapLayer]) -> str:
    return shortened(layers[0].name, _MOST_CHARACTERS) if len(layers) == 1 else f"{len(layers)} Layers"


def _verb(before: MapLayer, after: MapLayer) -> str | None:
    old, new = before.entry, after.entry
    verbs = {
        "Freeze": before.is_live and not after.is_live,
        "Edit Plan of": bool(old.recipe and new.recipe and old.recipe.plan != new.recipe.plan),
        "Change Fields of": (old.aliases, old.source.fields) != (new.aliases, new.source.fields),
        "Change Privacy of": (before.marks, old.fields_seen) != (after.marks, new.fields_seen),
        "Change Streets of": old.streets != new.streets,
        "Locate": old.source.path != new.source.path,
        "Reload": before.data is not after.data and not after.is_live,
        "Rename": old.name != new.name,
        "Style": old.style != new.style,
        "Show" if new.visible else "Hide": old.visible != new.visible,
    }
    return next((verb for verb, applies in verbs.items() if applies), None)
