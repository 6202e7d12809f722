"""SWeG's rule for a lossy summary, written plainly: the yardstick for ours."""

import gpu_graphmine as gm


def size_after_dropping(summary: gm.Summary, epsilon: float) -> int:
    """Scan additions, removals, then superedges by rising area, and drop whatever the budgets allow."""
    tables = {
        name: list(zip(*(column.tolist() for column in columns.values()), strict=True))
        for name, columns in summary.to_tables().items()
    }
    home, members = dict(tables["supernodes"]), {}
    for node, supernode in home.items():
        members.setdefault(supernode, []).append(node)
    loops = {u for u, v in tables["additions"] if u == v}
    budget = {node: epsilon * (degree - (node in loops)) for node, degree in summary.degrees("out").items()}

    def is_dropped(u, v):
        if min(budget[u], budget[v]) < 1:
            return False
        budget[u] -= 1
        budget[v] -= 1
        return True

    additions = [(u, v) for u, v in tables["additions"] if u != v and not is_dropped(u, v)]
    removals = [(u, v) for u, v in tables["removals"] if not is_dropped(u, v)]
    superedges = set()
    for a, b in sorted(tables["superedges"], key=lambda ends: len(members[ends[0]]) * len(members[ends[1]])):
        prices = [(node, len(members[other])) for own, other in ((a, b), (b, a)) for node in members[own]]
        if a != b and all(budget[node] >= price for node, price in prices):
            for node, price in prices:
                budget[node] -= price
        else:
            superedges.add(frozenset((a, b)))
    return (
        len(superedges)
        + len(additions)
        + sum(frozenset((home[u], home[v])) in superedges for u, v in removals)
    )
