"""Charges for the parts of a clause that stand together for no reason."""

from itertools import pairwise

from mapchat.geo.text import singular
from mapchat.language import meaning as m
from mapchat.language.chart import Edge
from mapchat.language.checks.candidate import Candidate
from mapchat.language.linking.lattice import Lattice
from mapchat.language.search import charge, require


def check(it: Candidate) -> None:
    lattice, run, is_open = it.lattice, it.run, False
    for a, b in pairwise(run):
        is_open = a.stop == b.start and a.category == "Cond" and (is_open or isinstance(a.value, m.Relation))
        require(not (is_open and b.category == "Set"))  # a subject cannot go on from the far end of a relation
        charge("part.unjoined", _splits_a_name(lattice, a, b) + _lacks_a_joint(lattice, a, b))
    require(not any(_runs_past_its_verb(it, edge) for edge in run))
    require(not _is_a_share_of_a_list(it))
    require(not any(_is_only_a_unit(it, edge) for edge in run))
    charge("rule.rare", sum(_is_an_agent(lattice, edge) for edge in run))
    charge("part.run_on", run and any(token.text in ".?!" for token in lattice.tokens[run[0].stop : run[-1].start]))
    charge("part.inverted", _is_inverted(it))


def _runs_past_its_verb(it: Candidate, edge: Edge) -> bool:
    """Whether what a share is of takes in what follows the question's verb: "what share of pipes are old mains"."""
    if edge.category != "Whole":
        return False
    lattice, inner = it.lattice, range(edge.start + 1, edge.stop)
    verb = next((at for at in inner if lattice.tokens[at].text.lower() in ("is", "are", "was", "were")), None)
    return verb is not None and not any(lattice.categories(at) & {"relative", "with"} for at in range(edge.start, verb))


def _is_a_share_of_a_list(it: Candidate) -> bool:
    """Whether "clerks as a percentage of managers" takes the two together, as a share of all."""
    marks = (edge for edge in it.run if edge.value == "percent" or edge.category == "share")
    starts = {edge.start for edge in it.run if edge.category == "Cond"}
    return any(edge.stop in starts and "of" in it.lattice.categories(edge.stop) for edge in marks)


def _is_only_a_unit(it: Candidate, edge: Edge) -> bool:
    """Whether the unit of "the depth in feet" is taken for another field, or the hours of "in hours" for groups."""
    lattice = it.lattice
    is_a_unit = lattice.categories(edge.start, edge.stop) & {"unit", "plain_unit"}
    is_after_in = edge.start and lattice.tokens[edge.start - 1].words == ("in",)
    is_asked = len(it.clause.measures) > 1 or it.is_edit or it.clause.stats
    return bool(edge.category == "Measure" and is_a_unit and is_after_in and is_asked)


def _splits_a_name(lattice: Lattice, a: Edge, b: Edge) -> bool:
    """Whether two parts share the words of one field's name, as in "each book genre"."""
    if a.stop != b.start:
        return False
    if a.category == "Grouping":
        return isinstance(a.value, m.Things) and isinstance(b.value, m.Field) and not m.is_numeric(b.value)
    is_split = any(edge.start < a.stop < edge.stop for edge in lattice.sure(0.84, "field"))
    noun = " ".join(lattice.tokens[a.stop - 1].words)
    is_split |= (
        {"most"} <= lattice.categories(a.stop - 2)
        and "layer" in lattice.categories(a.stop - 1)
        and singular(noun) == noun
    )
    return is_split and a.category in ("Set", "Rank") and b.category == "Measure"


def _lacks_a_joint(lattice: Lattice, a: Edge, b: Edge) -> bool:
    """Whether a measure follows a number or another measure, with no word between them that makes a list."""
    if b.category in ("Measure", "Of") and "number" in lattice.categories(b.start - 1):
        return True
    is_joined = any(lattice.categories(at) & {"and", "comma", "with", "stop", "in"} for at in range(a.stop, b.start))
    return {a.category, b.category} <= {"Measure", "Of", "Figure"} and not is_joined


def _is_an_agent(lattice: Lattice, edge: Edge) -> bool:
    """Whether a grouping is sooner who did something: "sold by bakers", unlike "sold by town"."""
    if edge.category != "Grouping" or not isinstance(edge.value, m.Things):
        return False
    word, last = (" ".join(lattice.tokens[at].words) for at in (edge.start, edge.stop - 1))
    return word == "by" and singular(last) != last and "verb" in lattice.categories(edge.start - 1)


def _is_inverted(it: Candidate) -> bool:
    """Whether a condition comes before its subject, or "how many" between the two, with nothing to set them apart."""
    clause, categories = it.clause, it.lattice.categories
    first = next((edge for edge in it.run if edge.category in ("Set", "Cond")), None)
    if first and first.category == "Cond" and clause.sets and "comma" not in categories(first.stop):
        return True
    is_split = "count" in clause.order[1:-1] and (clause.order[0], clause.order[-1]) == ("Set", "Cond")
    return is_split and "comma" not in clause.said and "stop" not in categories(it.run[0].stop)
