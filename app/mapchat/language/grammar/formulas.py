"""Rates, shares, differences and changes."""

from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.binding.limits import is_time
from mapchat.language.binding.measures import shape_in
from mapchat.language.binding.values import field_links, kind_of, narrowed_to
from mapchat.language.grammar.rules import rule, simple
from mapchat.language.linking.schema_words import is_listed, unit_called, words_in_name
from mapchat.language.scene import Scene
from mapchat.language.search import charge, expect, given, pick, require
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call

simple("Per <- -per Number", lambda size: m.Formula("/", None, shape_in(size.unit), size.amount) if size.unit else None)
simple("Per <- -to -article unit", lambda unit: m.Formula("/", None, shape_in(unit)), "link.joined")
simple("Per <- -ratio Per")
simple("Per <- -relative_to -pronoun? Amount", lambda divisor: m.Formula("/", None, divisor))
simple("Measure <- -ratio -of Measure", lambda measure: measure if isinstance(measure, m.Formula) else None)
simple("Measure <- Amount -is? -which? -share -of -pronoun? Amount", lambda *sides: m.Formula("percent", *sides))
simple(
    "Measure <- -share -of Amount -among|out_of -pronoun? Amount",
    lambda *sides: m.Formula("percent", *sides),
    "link.joined",
)
simple("Measure <- -running Amount", lambda amount: m.Formula("running_sum", amount, None))


@rule("Per <- -per Number|scale? Amount")
def per(times: m.Number | float | None, divisor: m.Field | m.Figure | m.Of | m.Shape) -> m.Formula:
    require(not isinstance(times, m.Number) or (times.is_bare and not times.is_likely_a_year))
    if isinstance(divisor, m.Field):
        divisor = m.Field(
            narrowed_to(
                divisor.links,
                lambda link: (
                    kind_of(link.column) == "number"
                    and not (link.column.is_identifier or is_listed(link.field, "place_fields"))
                    and not (link.before[-1:] == ("each",) and is_listed(link.field, "intensive"))
                ),
            )
        )
    elif m.is_count(divisor) and not times:
        require(all(things.kind != Kind.POLYGON for things in m.things_in(divisor)))  # "per district" is a grouping
        charge("rule.rare")
    return m.Formula("/", None, divisor, times.amount if isinstance(times, m.Number) else times or 1)


@rule("Per <- -capita")
def per_capita(scene: Scene) -> m.Formula | None:
    return m.Formula("/", None, m.Field(links)) if (links := field_links(scene, "population")) else None


simple(
    "Amount <- Amount plain_unit", lambda of, unit: of if isinstance(of, m.Field) and unit.measures == "cost" else None
)


@rule("Measure <- Amount -ratio|density? Per")
def rate(top: m.Field | m.Figure | m.Of | m.Shape, divisor: m.Formula) -> m.Formula | None:
    return replace(divisor, left=top) if getattr(top, "stat", m.SUM) in (m.COUNT, m.SUM) else None


@rule("Measure <- Amount -divided Amount")
@rule("Measure <- -ratio -of Amount -to Amount")
@rule("Measure <- Amount -to Amount -ratio")
@rule("Measure <- Amount Amount -ratio")
def ratio(top: m.Measure, bottom: m.Measure) -> m.Formula:
    return m.Formula("/", top, bottom)


@rule("Measure <- Amount -density", "rule.loose")
@rule("Measure <- -density -of Amount", "rule.loose")
def density(scene: Scene, top: m.Field | m.Figure | m.Of | m.Shape) -> m.Formula:
    stored = {link.layer for link in field_links(scene, "density") if link.score > 0.95}
    charge("rule.rare", not stored.isdisjoint(m.layers_of(top)))  # the data's own figure comes first
    if isinstance(top, m.Figure) and m.is_count(top) and top.things and top.things.kind == Kind.LINE:
        top = m.Figure(m.SUM, m.Shape("length"), top.things)
    return m.Formula("/", top, m.Shape("area"))


@rule("Measure <- Amount -minus Amount")
@rule("Measure <- -change -between Amount -and Amount")
def difference(left: m.Measure, right: m.Measure) -> m.Formula:
    return m.Formula("-", left, right)


@rule("Measure <- -elapsed? -from|between -Noun? -is|related? field -to|and -is? field")
@rule("Measure <- field -to field -elapsed", "link.joined")
def time_between(*ends: m.Links) -> m.Formula:
    first, last = (m.Field(narrowed_to(links, lambda link: link.column.dates is not None)) for links in ends)
    charge("link.doubt", (first.links[0].score + last.links[0].score - 2) / 2)  # each makes the other likelier
    return m.Formula("-", last, first)


@rule("Measure <- -elapsed -to field")
def time_until(links: m.Links) -> m.Formula:
    """From the layer's one other date."""
    end = narrowed_to(links, lambda link: link.column.dates is not None)[0]
    others = [each for each in end.layer.columns.values() if each.dates is not None and each is not end.column]
    others = [each for each in others if "start" in words_in_name(each.name)] or others
    require(len(others) == 1)
    return time_between((replace(end, field=others[0].name),), (end,))


simple("Cond <- -elapsed Limit -to field", lambda limit, links: m.Compare(time_until(links), limit))


@rule("Cond <- field Limit cmp -pronoun? -is? field")
def days_after(last: m.Links, limit: m.Limit, operator: str, first: m.Links) -> m.Compare:
    return m.Compare(time_between(*(first, last)[:: 1 if operator == ">" else -1]), limit)


simple(
    "Cond <- -elapsed? Limit -to field cmp -is? field",
    lambda limit, last, way, first: days_after(last, limit, way, first),
)


@rule("Measure <- share? -change -from Measure -to Measure")
@rule("Measure <- share -change -between Measure -and Measure")
def change_between_fields(share: str | None, old: m.Field, new: m.Field) -> m.Formula:
    return m.Formula("percent_change" if share else "change", old, new)


@rule("Figure <- Figure -comma? -weighted Measure")
def weighted_mean(figure: m.Figure, weight: m.Field | m.Shape) -> m.Measure:
    require(figure.stat == m.Stat("mean") and figure.measure)
    found = m.Formula("weighted", figure.measure, weight)
    return m.Figure(m.SUM, found, figure.things)


@rule("Figure <- -change|how_far -between Stat -and Figure")
def spread(stat: m.Stat, figure: m.Figure) -> m.Formula | None:
    """Between the highest and the lowest, in either order."""
    high, low = (replace(figure, stat=m.Stat(end)) for end in ("max", "min"))
    return m.Formula("-", high, low) if {stat.function, figure.stat.function} == {"max", "min"} else None


@rule("Measure <- -share -of? Measure", "rule.loose")
def share_of_its_whole(part: m.Field) -> m.Formula | None:
    return m.Formula("percent", part, None) if m.is_numeric(part) else None


@rule("Measure <- -share -of Amount -relative|is|with|have? Measure")
def share_that_are(whole: m.Field, part: m.Field) -> m.Formula | None:
    return m.Formula("percent", part, whole) if m.is_numeric(part) else None


@rule("Measure <- -share -of? -pronoun? shape? -relative|is? Cond")
def coverage(size: str | None, condition: m.Relation | m.Not) -> m.Share | None:
    inner = condition.condition if isinstance(condition, m.Not) else condition
    is_ground = isinstance(inner, m.Relation) and inner.kind != "any" and size in ("area", "length", None)
    return m.Share(None, condition) if is_ground else None


@rule("Cond <- -with|have? Limit -of? -pronoun? shape -relative|is? Cond", "link.joined")
def half_covered(limit: m.Limit, size: str, condition: m.Relation | m.Not) -> m.Compare:
    """The limit is a percentage or a fraction."""
    amount, percent = expect(limit.operands[0], m.Number), unit_called("percent")
    require(len(limit.operands) == 1 and (amount.plain_unit == percent or (amount.is_bare and amount.amount < 1)))
    share = m.Number(amount.amount * (1 if amount.plain_unit else 100), plain_unit=percent)
    return m.Compare(given(coverage(size, condition)), replace(limit, operands=(share,)))


@rule("Measure <- -share -of Noun -relative|is|have? Cond", "rule.loose")
@rule("Measure <- Noun? Trait -ratio|share", "rule.loose")
def share_that_do(things: m.Things | None, condition: m.Condition) -> m.Share:
    return m.Share(m.Figure(m.COUNT, None, things or m.Things(pick(m.layers_of(condition)[:1]))), condition)


@rule("Limit <- -with|have? -ratio|share -is? Limit")
def rate_over(scene: Scene, limit: m.Limit) -> m.Limit | None:
    """Of the rate that the last answer worked out."""
    plan = scene.previous and scene.previous.plan
    return limit if plan and any(is_call(part, "/", "percent", "percent_change") for part in n.walk(plan)) else None


# A Whole is what a share is of. The clause's conditions pick the part.
simple("Whole <- -share -of? Set", m.amount_of)
simple("Whole <- -share -of Grouping", lambda things: things if isinstance(things, m.Things) else None)


@rule("Whole <- -share -of Amount")
def share_of_an_amount(amount: m.Field | m.Figure | m.Of | m.Shape) -> m.Measure | None:
    return amount if getattr(amount, "stat", m.SUM) == m.SUM else None


@rule("Measure <- share? change -in|of? Amount?")
def change_in(share: str | None, sense: str, amount: m.Field | m.Figure | m.Of | None) -> m.Change:
    return m.Change(amount, in_percent=bool(share), is_fall=sense == "down")


simple("Measure <- -loses Amount", lambda of: m.Change(of, is_fall=True) if isinstance(of, m.Field) else None)


@rule("Measure <- Amount share? change")
def growth_of(amount: m.Field | m.Figure | m.Of, share: str | None, sense: str) -> m.Change:
    return change_in(share, sense, amount)


@rule("Measure <- Measure Limit", "link.joined")
def change_between(change: m.Change, limit: m.Limit) -> m.Change | None:
    ends = tuple(each for each in limit.operands if isinstance(each, m.Number | m.Moment))
    return replace(change, ends=ends) if len(ends) == 2 and is_time(limit) and not change.ends else None


@rule("Measure <- Measure -in? Year -versus|than|at -in? Year")
def change_against(change: m.Change, year: int, other: int) -> m.Change | None:
    return change_between(change, m.Limit("between", tuple(map(m.Number, sorted((year, other))))))


simple(
    "Contrast <- comparative -than Set|Other Stat?",
    lambda adjective, things, stat: (m.Quality(adjective), stat, things),
)
simple(
    "Contrast <- Amount -more Stat? -than Set|Other", lambda amount, stat, things: (amount, stat, things), "rule.loose"
)
simple(
    "Contrast <- comparative Stat -than Set|Other", lambda adjective, stat, things: (m.Quality(adjective), stat, things)
)
simple(
    "Contrast <- -have|with? -more Amount Stat? -than Set|Other", lambda amount, stat, things: (amount, stat, things)
)


@rule("Cond <- field -within Number -of -is? field", "link.joined")
def within_days_of(last: m.Links, span: m.Number, first: m.Links) -> m.Compare:
    return m.Compare(time_between(first, last), m.Limit("<=", (span,)))


simple("Measure <- share Amount change", lambda share, amount, sense: change_in(share, sense, amount), "link.joined")


@rule("Cond <- Cond Limit", "link.joined")
def grew_by_so_much_between(test: m.Compare, limit: m.Limit) -> m.Compare | None:
    return replace(test, measure=given(change_between(expect(test.measure, m.Change), limit)))
