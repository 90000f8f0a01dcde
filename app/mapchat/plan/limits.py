"""Bounds on a plan and on what it makes. Each is far above real use."""

from mapchat.plan.faults import fault
from mapchat.plan.nodes import Node, Origin, Plan, Step, children

MAX_CHARACTERS = 50_000
MAX_STEPS = 500
MAX_NODES = 20_000
MAX_DEPTH = 80
MAX_NEAREST = 1000
MAX_PAIRS = 20_000_000  # that a statistic of related rows may look at
MAX_ROWS = 5_000_000  # that a step may make out of fewer
LARGE_TABLE = 2_000_000  # rows on a server, which is not made to read more just for a remark
MAX_CELLS = 1_000_000  # of `bins`
MAX_TEXT_BYTES = 512 * 1024**2  # in one computed column
MAX_COMPUTED_BYTES = 1536 * 1024**2  # in all of the columns and conditions that are computed for one table


def check_size(plan: Plan) -> None:
    """Raises QueryError for a plan that is too long or too deep, with each use of a `let` written out."""
    lets: dict[str, tuple[int, int, int]] = {}
    for name, root in (*((let.name, let.table) for let in plan.lets), ("", plan.main)):
        nodes = steps = deepest = 0
        pending: list[tuple[Node, int]] = [(root, 1)]
        while pending:
            node, depth = pending.pop()
            used = node.name if isinstance(node, Origin) else getattr(node, "name", None)
            more_nodes, more_steps, deeper = lets.get(used or "", (0, 0, 0))
            nodes, steps = nodes + 1 + more_nodes, steps + isinstance(node, Step) + more_steps
            deepest = max(deepest, depth + deeper)
            if deepest > MAX_DEPTH:
                raise fault(node, f"The plan is nested more than {MAX_DEPTH} deep. Derive its parts in separate steps.")
            if steps > MAX_STEPS or nodes > MAX_NODES:
                raise fault(
                    node, f"The plan has more than {MAX_STEPS} steps or {MAX_NODES:,} parts. Split it into several."
                )
            pending += [(child, depth + 1) for child in children(node)]
        lets[name] = nodes, steps, deepest
