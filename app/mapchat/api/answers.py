"""An answer as a script gets it."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from pydantic.alias_generators import to_snake

from mapchat.api.notebook import answer_html
from mapchat.conversation.answer import Status
from mapchat.workspace.scripted_map import Outcome

if TYPE_CHECKING:
    import geopandas
    import pandas as pd


class Answer(Mapping[str, Any]):
    """The keys of `mapchat ask --json`, as `answer["outsideView"]` and as `answer.outside_view`.

    Like the JSON, `features` and `table` stop at 1,000 rows. The two data frames have them all.
    """

    status: Status
    text: str
    reading: str | None
    count: int | None
    features: list[dict[str, Any]]
    value: str | int | float | bool | None
    unit: str | None
    groups: list[dict[str, Any]]
    empty_groups: list[Any]
    table: dict[str, Any] | None
    outside_view: int | None
    entered: list[dict[str, Any]] | None
    left: list[dict[str, Any]] | None
    actions: list[dict[str, Any]]
    choices: list[dict[str, str]]
    plan: str | None
    query: dict[str, Any] | None
    unverified: list[str]
    usage: dict[str, Any] | None
    model_error: str | None

    def __init__(self, outcome: Outcome) -> None:
        self._outcome = outcome
        self._json = outcome.answer.model_dump(mode="json")
        vars(self).update({to_snake(key): value for key, value in self._json.items()})

    def to_dataframe(self) -> "pd.DataFrame":
        """Every row of the result, with its computed columns. Raises MapChatError if there is no result."""
        return self._outcome.frame(with_shapes=False)

    def to_geodataframe(self) -> "geopandas.GeoDataFrame":
        """The same with each row's shape, in WGS 84. Raises MapChatError if the rows have no shapes."""
        return self._outcome.frame(with_shapes=True)

    def __getitem__(self, key: str) -> Any:
        return self._json[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._json)

    def __len__(self) -> int:
        return len(self._json)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Answer {self.status}: {self.text!r}>"

    def _repr_html_(self) -> str:
        return answer_html(self)
