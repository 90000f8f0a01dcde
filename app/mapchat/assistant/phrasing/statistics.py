"""Words for a result that is one row of figures: a total, a share, a change or a comparison."""

from dataclasses import replace

from mapchat.assistant.phrasing.findings import percent_text, whole
from mapchat.assistant.phrasing.rankings import winner
from mapchat.assistant.phrasing.text import Wording
from mapchat.engine.columns import ResultColumn
from mapchat.geo.shapes import Kind
from mapchat.geo.text import and_list
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.subject import before_summary, is_view, summaries
from mapchat.plan.units import spelled_out
from mapchat.plan.wording.measures import STATISTICS, buffered, counts_everyone, measure, near
from mapchat.plan.wording.names import Term
from mapchat.plan.wording.things import Things

_COUNT = n.Call("count")


def add_statistic(words: Wording, value: n.Expression) -> None:
    (column,), term = words.result.columns, words.term(value)
    if words.result.value is None:
        words.out.sentence(f"There is no {term.quantity} for {words.features()}.")
        return
    figure, total = words.first(column), is_call(value, "sum")
    special = words.things and total and not total.where and _total(words, words.things, total.arguments[0], figure)
    features = words.the_features()
    if is_call(value, "count_distinct") and term.counts and words.count > 1 and words.result.value != 1:
        special = f"{features} have {figure} {term.words}."
    if words.things and any(is_call(node, "apportioned") for node in n.walk(value)):
        features, figure = _parts(words.things), f"about {figure}"
    words.out.sentence(special or f"The {_quantity(term, value)} of {features} is {figure}.")


def _quantity(term: Term, value: n.Expression) -> str:
    return f"total {term.quantity}" if term.counts and is_call(value, "sum") else term.quantity


def _total(words: Wording, things: Things, summed: n.Expression, figure: str) -> str | None:
    term, shape = words.term(summed), words.rows.schema.shape
    is_estimate = is_call(summed, "apportioned") is not None
    if term.is_people and _is_where_they_live(words, things, is_estimate):
        return _residents(words, things, "About " * is_estimate + figure)
    if is_estimate and term.counts:
        return f"About {figure} {term.words} are in {_parts(things)}."
    if summed in (n.Call("area"), n.Call("length")) and (summed == n.Call("area") or shape == Kind.LINE):
        if things.name and not words.result.caveats.clipped:
            return f"{things.name} {'is' if shape == Kind.LINE else 'covers'} {figure}{' long' * (shape == Kind.LINE)}."
        if things.is_cut and things.can_be_said and all(clause.verb == "be" for clause in things.findings):
            return f"{figure} of {_shapes(things.setting)} lie {things.predicate().removeprefix('are ')}."
        return f"There are {figure} of {_shapes(things)}." if things.is_cut else None
    if term.counts and words.result.value != 1 and not things.is_cut:
        if things.noun.many.endswith(term.words):  # each row counts the things that the table is named after
            return f"{figure} {things.words()}."
        is_one = words.count == 1
        amount = f"{figure} {term.words}"
        amount = amount if is_one else f"a total of {amount}" if " in " in term.words else f"{amount} in total"
        return f"{words.the_features()} {'has' if is_one else 'have'} {amount}."
    return None


def _shapes(things: Things) -> str:
    """Words for the things, with the parts of one named feature called by its name: "Danube in Austria"."""
    name = next((clause for clause in things.clauses if clause.rest.startswith("called ")), None)
    if name is None:
        return things.words()
    rest = replace(things, clauses=tuple(clause for clause in things.clauses if clause is not name))
    return name.rest.removeprefix("called ") + rest.words().removeprefix(things.noun.many)


def _parts(things: Things) -> str:
    return f"the {'parts of the ' * things.is_cut}{things.words()}"


def _is_where_they_live(words: Wording, things: Things, is_estimate: bool) -> bool:
    """Whether the conditions say where people are. Of whole polygons, or of towns, they do not."""
    is_exact = words.rows.schema.shape == Kind.POINT and counts_everyone(words.rows)
    own = words.reader.subject(words.rows.upto(0))
    is_placed = all(clause.verb == "be" and clause.is_spatial for clause in things.clauses)
    is_plain = (
        own is not None and own.noun == things.noun and "selected" not in own.noun.many and "shown" not in own.scope
    )
    return (is_estimate or is_exact) and is_plain and is_placed and bool(things.clauses or things.scope)


def _residents(words: Wording, things: Things, figure: str) -> str:
    where = things.predicate().removeprefix("are ")
    scene = things.setting.words().removeprefix(things.noun.many)
    if not where:
        return f"{figure} people live{scene}."
    if (
        not things.is_cut
        and (found := whole(words, total=True))
        and found[0] > 0
        and isinstance(words.result.value, int | float)
    ):
        size, among = words.amount(found[0], None), found[1]
        share, scene = percent_text(words.result.value, found[0]), among.words().removeprefix(among.noun.many)
        is_place = among.place and scene == f" in {among.place}"
        group = f"{among.place}'s {size} residents" if is_place else f"the {size} residents{scene}"
        return f"{figure} of {group} ({share}) live {where}."
    return f"{figure} people{scene} live {where}."


def add_ground(words: Wording) -> bool:
    """The area within a distance of some features. Returns whether that is what the plan measures."""
    plan, rows = words.result.plan, before_summary(words.result.plan)
    around = buffered(plan.upto(len(rows.steps) + 1))
    match [step for step in plan.steps[len(rows.steps) + 1 :] if not isinstance(step, n.Show)]:
        case [*clips, n.Aggregate((n.Item(n.Call("sum", (n.Call("area"),), None)),))] if around and words.result.value:
            regions = [step.region for step in clips if isinstance(step, n.Clip)]
            if len(regions) == len(clips):
                places = [words.reader.target(region) for region in regions if not is_view(region) or len(regions) == 1]
                places = ["the part in view of " + " and ".join(places)] if len(places) < len(regions) else places
                land = "".join(f" of {place}" for place in places[:1]) + "".join(f" in {place}" for place in places[1:])
                figure = words.first(words.result.columns[0])
                words.out.sentence(f"{figure}{land} lie {near(words.reader, *around, negated=False)}.")
                return True
    return False


def add_figures(words: Wording) -> None:
    def figure(column: ResultColumn) -> str:
        if column.value == _COUNT:
            return f"the count is {words.first(column)}"
        name = _quantity(words.term(column.value), column.value) if column.value else column.term
        is_built = column.value and not (isinstance(column.value, n.Call) and column.value.function.isalpha())
        parts = n.walk(column.value, into_tables=False) if column.value else ()
        if column.words and any(
            isinstance(node, n.Name) and node.field.name in words.result.plan.schema.fields and not node.field.stored
            for node in parts
        ):
            name = column.words  # it is worked out from the other figures
        elif is_built and not column.words:
            name = f"{column.title} ({name})"
        return f"the {name} is {words.first(column)}".replace(" is no value", " has no value")

    # The features' words have their count.
    columns = [column for column in words.result.columns if column.value != _COUNT] or words.result.columns
    listed = and_list([*map(figure, columns)])
    words.out.sentence(_change(words) or _spread(words, columns) or f"For {words.the_features()}, {listed}.")


def _spread(words: Wording, columns: list[ResultColumn]) -> str | None:
    """Several statistics of one value, which is named once."""
    calls = [
        call
        for column in columns
        if (call := is_call(column.value, *STATISTICS)) and not call.where and len(call.arguments) == 1
    ]
    if len(calls) < max(len(columns), 2) or any(
        call.arguments != calls[0].arguments or call.type.base != "number" for call in calls
    ):
        return None
    figures = [
        f"{STATISTICS[call.function]} {words.first(column)}" for call, column in zip(calls, columns, strict=True)
    ]
    return f"The {words.term(calls[0].arguments[0]).quantity} of {words.the_features()}: {', '.join(figures)}."


def _change(words: Wording) -> str | None:
    """The sentence for a figure that changed between two times, or None if the result is not one."""
    columns, things = words.result.columns, words.things
    if len(columns) != 4 or things is None or any(column.cells()[0] is None for column in columns[:2]):
        return None
    earlier, later, share, change = columns
    operands = [
        [each.name for each in call.arguments if isinstance(each, n.Name)] if call else None
        for call in (is_call(share.value, "percent_change"), is_call(change.value, "-"))
    ]
    names = [column.field.name if column.field else "" for column in (earlier, later)]
    first, second = (_figure_and_time(words, column) for column in (earlier, later))
    if operands != [names, names[::-1]] or not (first and second) or first[0] != second[0]:
        return None
    joint = "in" if "number of" in first[0] else "of"
    what = f"The number of {things.words()}" if first[0] == "number" else f"The {first[0]} {joint} {things.the()}"
    before, after = (f"{words.first(column)} {side[1]}" for column, side in ((earlier, first), (later, second)))
    difference, percent = change.cells()[0], share.cells()[0]
    if not isinstance(difference, int | float) or not difference:
        return f"{what} did not change: {before} and {after}, a difference of 0 (0%)."
    by = words.spoken(change, abs(difference))
    by += f" ({words.figure(abs(percent), '%')})" if isinstance(percent, int | float) else ""
    return f"{what} {'rose' if difference > 0 else 'fell'} by {by}, from {before} to {after}."


def _figure_and_time(words: Wording, column: ResultColumn) -> tuple[str, str] | None:
    """A figure of one period as its name and that period, such as "total cost" and "in 2023"; else None."""
    match column.value:
        case n.Call(where=n.Call("=", (date, n.Literal(time)))) if date.type.period or (
            date.type.base == "date" or "year" in words.reader.value(date)
        ):
            whole_figure = replace(column.value, where=None)
            name = "number" if whole_figure == _COUNT else _quantity(words.term(whole_figure), whole_figure)
            return name, f"in {time:g}" if isinstance(time, float) else f"in {time}"
        case n.Call(where=None):
            name, joint, year = _quantity(words.term(column.value), column.value).rpartition(" in ")
            return (name, f"in {year}") if joint and year.isdigit() else None
    return None


def add_share(words: Wording, step: n.Share) -> None:
    reader, (part, total, _) = words.reader, words.result.columns
    if words.result.value is None:
        words.out.sentence(f"There is nothing to take a share of: no {reader.target(step.whole).removeprefix('the ')}.")
        return
    some, size = (spelled_out(words.amount(column.cells()[0], column.type.unit)) for column in (part, total))
    share, term = words.figure(words.result.value, "%"), words.term(step.by) if step.by else None
    things, among = reader.subject(words.rows), reader.subject(step.whole)
    if (
        things
        and among
        and (said := _beyond(things, among, is_one=some == "1"))
        and words.rows.source == step.whole.source
    ):
        if term is None:
            words.out.sentence(f"{some} of the {size} {among.words()} ({share}) {said}.")
            return
        if (
            term.is_people
            and is_call(step.by, "apportioned")
            and not among.clauses
            and said.startswith("are ")
            and among.noun == things.noun
        ):
            some, size = (words.amount(round(float(column.cells()[0] or 0)), None) for column in (part, total))
            words.out.sentence(
                f"About {some} of the {size} residents of the {among.words()} ({share}) live {said[4:]}."
            )
            return
    of_what = f"the {_quantity(term, n.Call('sum'))} of " if term else ""
    features, everything = words.the_features(), reader.target(step.whole)
    verb = "accounts" if words.count == 1 else "account"
    words.out.sentence(f"{features} {verb} for {share} of {of_what}{everything} ({some} of {size}).")


def _beyond(things: Things, among: Things, *, is_one: bool) -> str | None:
    """What is true of the part and not of the whole, as a predicate."""
    extra = [replace(clause, sets_scene=False) for clause in things.clauses if clause not in among.clauses]
    part = replace(things, clauses=tuple(extra))
    if not {*among.clauses} <= {*things.clauses} or (extra and not part.can_be_said):
        return None
    kind = (f"is {replace(things, clauses=(), scope='').any_one}" if is_one else f"are {things.noun.many}") * (
        things.noun != among.noun
    )
    return " and ".join(filter(None, [kind, part.predicate(is_one=is_one)])) or None


def add_rate_of_totals(words: Wording) -> bool:
    """One plan's figure over another's. Returns whether that is what the plan gives."""
    times = ""
    match words.result.plan.steps[:1]:
        case (n.Select((n.Item(n.Call("*", (rate, n.Literal(int(amount))))),)),):
            times = f" and multiplied by {amount:,}"
        case (n.Select((n.Item(rate),)),):
            pass
        case _:
            return False
    totals = [part for part in n.walk(rate, into_tables=False) if isinstance(part, n.Pipeline)]
    if not is_call(rate, "/") or len(totals) != 2 or not all(map(summaries, totals)):
        return False
    top, bottom = (words.reader.value(each) for each in totals)
    words.out.sentence(f"{top}, divided by {bottom}{times}, is {words.first(words.result.columns[-1])}.")
    return True


def add_sides(words: Wording, sides: list[n.Pipeline]) -> None:
    """Figures that each have a plan of their own."""
    changes = sum(len(step.items) for step in words.result.plan.steps if isinstance(step, n.Derive))
    columns = words.result.columns[-len(sides) - changes :]
    _add_sides(words, [_side(words, side, column) for side, column in zip(sides, columns, strict=False)], sides)
    if changes:
        words.out.sentence(f"The difference is {', or '.join(map(words.first, columns[-changes:]))}.")


def _add_sides(words: Wording, said: list[tuple[str, str, str]], sides: list[n.Pipeline]) -> None:
    measures = {name for name, _, _ in said}
    if len(said) == 2 and measures == {"number"}:
        joint = ", against" if sides[0].source.origin == sides[1].source.origin else ", and"
        words.out.sentence(f"{said[0][2]} {said[0][1]}{joint} {said[1][2]} {said[1][1]}.")
    elif len(measures) == 1 and all(features for _, features, _ in said):
        first, *others = (f"{figure} for {features}" for _, features, figure in said)
        words.out.sentence(
            f"The {said[0][0]} is {first}, against {and_list(others)}.".replace(" is no value", " has no value")
        )
    else:
        for name, features, figure in said:
            sentence = f"The {name}{f' of {features}' * bool(features)} is {figure}."
            words.out.sentence(sentence.replace(" is no value", " has no value"))


def _side(words: Wording, side: n.Pipeline, column: ResultColumn) -> tuple[str, str, str]:
    """What is measured, of which features, and the figure."""
    rows, figure = before_summary(side), words.first(column)
    match side.steps[len(rows.steps) :]:
        case (n.Aggregate((n.Item(value),)),) if (things := words.reader.subject(rows)) and not any(
            isinstance(step, n.Derive) for step in rows.steps
        ):
            if value == _COUNT:
                return "number", things.words(is_one=figure == "1"), figure
            return _quantity(measure(words.reader, value, rows.schema), value), things.name or things.words(), figure
    return winner(words, side) or words.reader.value(side).removeprefix("the "), "", figure
