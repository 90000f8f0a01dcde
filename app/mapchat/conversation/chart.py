"""The figures of an answer's chart, as stored with its turn."""

from typing import Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from mapchat.storage import Value

ChartKind = Literal["bars", "columns", "histogram"]


class Series(Value):
    name: str = ""
    values: list[FiniteFloat | None]  # one for each label, in the chart's unit


class ChartData(Value):
    """Bars run down the page. Columns and a histogram's bins run from left to right."""

    kind: ChartKind
    title: str = ""
    labels: list[str] = Field(min_length=1)
    ticks: list[str] = Field(default_factory=list)  # shorter, for the axis; in a histogram, where each bin starts
    eras: list[str] = Field(default_factory=list)  # written under the ticks where it changes, as the year under months
    series: list[Series] = Field(min_length=1)
    stacked: bool = False
    unit: str = ""  # as a reader knows it, such as "sq mi"
    corner: str = ""  # the heading of the labels, if the series side by side are the whole of a two-way table
    note: str = ""  # what it leaves out

    @model_validator(mode="after")
    def _aligned(self) -> Self:
        sizes = {len(self.ticks or self.labels), len(self.eras or self.labels), *(len(s.values) for s in self.series)}
        if sizes != {len(self.labels)}:
            raise ValueError("the chart's figures do not fit its labels")
        return self
