"""The short reference from which a model writes plans. Its lists of functions come from their declarations."""

from functools import cache

from mapchat.bundled import RESOURCES
from mapchat.plan.functions import FUNCTIONS, Role


@cache
def reference() -> str:
    roles: tuple[Role, ...] = ("statistic", "feature", "spatial", "window", "scalar")
    text = (RESOURCES / "plan_reference.txt").read_text(encoding="utf-8").strip()
    return text.format_map({role: _functions(role) for role in roles})


def _functions(role: Role) -> str:
    found = (each for each in FUNCTIONS.values() if each.role == role)
    return ", ".join(f"{each.signature} ({each.about})" if each.about else each.signature for each in found)
