"""What a plan is checked against and runs on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date

from mapchat.errors import QueryError
from mapchat.project.features import FeatureSet
from mapchat.project.snapshot import Snapshot


def _nothing_earlier(number: int) -> FeatureSet:
    raise QueryError(f"There is no earlier answer {number}.")


@dataclass(frozen=True)
class Catalogue:
    """A plan's parameters: the layers, the view, the selection and the pin, the earlier answers, and today's date."""

    snapshot: Snapshot
    earlier: Callable[[int], FeatureSet] = _nothing_earlier  # by turn; raises QueryError if it no longer applies
    today: date = field(default_factory=date.today)
