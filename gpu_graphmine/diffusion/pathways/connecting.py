"""From marked nodes to their groups and pathways, as users ask for them."""

import dataclasses
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from gpu_graphmine.diffusion.pathways import heuristics
from gpu_graphmine.diffusion.pathways.balls import Balls, grow_balls
from gpu_graphmine.diffusion.pathways.code import Prices, bits_by_node, hop_prices, roots_of
from gpu_graphmine.diffusion.pathways.forest import Forest
from gpu_graphmine.diffusion.pathways.improving import anneal, plant
from gpu_graphmine.engine import Array, Device, check_host_bound, cpu_engine, on_host_threads
from gpu_graphmine.engine.hashing import seed_bits
from gpu_graphmine.graph import Adjacency, Labels
from gpu_graphmine.graph.checks import node_set
from gpu_graphmine.graph.exports import label_text
from gpu_graphmine.io import as_graph
from gpu_graphmine.io.files import PathLike
from gpu_graphmine.io.plots import plotted
from gpu_graphmine.structure.components import component_numbers
from gpu_graphmine.structure.subgraphs import induced_rows

_MOVES_PER_NODE, _LEAST_MOVES, _MOST_MOVES = 600, 8000, 2_000_000
_HEAT = 1.5
_MOST_DRAWN = 200


class Group(NamedTuple):
    marked: list[Hashable]
    connectors: list[Hashable]
    root: Hashable
    edges: list[tuple[Hashable, Hashable]]
    """From parent to child."""


@dataclasses.dataclass(frozen=True, eq=False)
class Pathways:
    groups: list[Group]
    """The largest first."""
    bits: float
    bits_by_heuristic: dict[str, float]
    """Of all marked nodes as singletons, and of each heuristic alone."""
    device: str

    @property
    def connectors(self) -> list[Hashable]:
        return [node for group in self.groups for node in group.connectors]

    def to_table(self) -> dict[str, list[Any]]:
        """The columns node, group, marked and parent. A root is its own parent."""
        rows = [
            (node, number, node not in connectors, parent)
            for number, group in enumerate(self.groups)
            for connectors in [set(group.connectors)]
            for parent, node in [(group.root, group.root), *group.edges]
        ]
        return dict(
            zip(("node", "group", "marked", "parent"), map(list, zip(*rows, strict=True)), strict=True)
        )

    def plot(self, path: PathLike | None = None) -> Any:
        """A Matplotlib figure of the trees, up to 200 nodes, with marked nodes filled; saved to `path` if given."""
        table, points, below = (
            self.to_table(),
            dict[Hashable, tuple[int, int]](),
            dict[Hashable, list[Hashable]](),
        )
        for node, parent in zip(table["node"], table["parent"], strict=True):
            below.setdefault(parent, []).extend([node] if node != parent else [])
        waiting = [(group.root, 0) for group in reversed(self.groups)]
        while waiting and len(points) < _MOST_DRAWN:
            node, depth = waiting.pop()
            points[node] = depth, -len(points)
            waiting += [(child, depth + 1) for child in below.get(node, [])]
        with plotted(path, height=1 + 0.2 * len(points)) as (figure, [axes]):
            for node, number, is_marked, parent in zip(*table.values(), strict=True):
                if node in points:
                    (x, y), (top_x, top_y), colour = points[node], points[parent], f"C{number % 10}"
                    axes.plot([top_x, top_x, x], [top_y, y, y], color=colour, zorder=1)
                    axes.scatter(x, y, c=colour if is_marked else "white", edgecolors=colour, zorder=2)
                    axes.annotate(f"  {label_text(node)}", (x, y), va="center", fontsize=8, parse_math=False)
            axes.set(title=f"{len(self.groups):,} groups, {self.bits:,.1f} bits", xmargin=0.3)
            axes.set_axis_off()
        return figure


def connect(graph: Any, marked: Any, *, seed: int = 0, device: Device = "auto") -> Pathways:
    """Split marked nodes into groups, each joined by a tree, in as few bits as can be found.

    A hub costs many bits, so it is taken only for many of its spokes. Direction and weights are ignored.

    >>> ring = (range(1000), [*range(1, 1000), 0])
    >>> [(group.marked, group.connectors) for group in connect(ring, [1, 2, 4, 500]).groups]
    [([1, 2, 4], [3]), ([500], [])]
    """
    check_host_bound(device, "connect")
    g = as_graph(graph, False, weight=None, build_device=device)
    nodes = node_set(g.labels, marked, "marked")

    def search(rows: Adjacency) -> Pathways:
        engine, balls = rows.engine, grow_balls(rows, nodes)
        candidates, numbers = np.unique(balls.nodes, return_inverse=True)
        on_device = engine.asarray(candidates)
        among, degrees = (
            induced_rows(rows, on_device).moved_to(cpu_engine()),
            engine.to_host(rows.degrees()[on_device]),
        )
        is_marked = np.isin(candidates, nodes)
        forests = _forests(among, balls._replace(nodes=numbers), degrees, is_marked, rows.num_nodes, seed)
        regions = component_numbers(among)
        bits = np.array(
            [
                np.bincount(regions, bits_by_node(f, degrees, is_marked, rows.num_nodes))
                for f in forests.values()
            ]
        )
        parents = np.array(list(forests.values()))[
            bits.round(9).argmin(axis=0)[regions], np.arange(len(regions))
        ]
        header = float(np.log2(rows.num_nodes))
        each = {
            name: header + float(own.sum())
            for name, own in zip(forests, bits, strict=True)
            if "+" not in name
        }
        groups = _groups(g.labels, candidates, parents, is_marked)
        return Pathways(groups, header + float(bits.min(axis=0).sum()), each, "cpu")

    return g.run(search, device, passes=len(nodes) // 1000)


def _forests(
    rows: Adjacency, balls: Balls, degrees: Array, is_marked: Array, graph_nodes: int, seed: int
) -> dict[str, Array]:
    """Parents by heuristic. A name with a plus is that forest after annealing."""
    marked, hops = np.flatnonzero(is_marked), hop_prices(degrees)
    prices, nothing = Prices.up_to(max(len(degrees), int(degrees.max())), graph_nodes), np.empty(0, np.int64)
    edges = {
        "singletons": (nothing, nothing),
        "components": heuristics.components(rows, is_marked),
        "arborescence": heuristics.arborescence(balls, marked, hops, prices.root),
        "level-1": heuristics.level_one(balls, hops, prices.root),
    }
    edges["level-k"] = edges["level-1"]
    moves = min(max(_MOVES_PER_NODE * len(marked), _LEAST_MOVES), _MOST_MOVES)
    forests = {name + ending: nothing for ending in ("", "+") for name in edges}

    def improve(number: int) -> None:
        name, forest = list(edges)[number], Forest.without_edges(prices, degrees, is_marked)
        plant(forest, *edges[name])
        if name == "level-k":  # subtrees move below other nodes for as long as that saves bits
            anneal(forest, rows.indptr, rows.indices, marked, moves // 4, 0.0, seed_bits(seed, "levels"))
        forests[name] = forest.parents.copy()
        heat = 0.0 if name in ("components", "arborescence") else _HEAT
        anneal(
            forest,
            rows.indptr,
            rows.indices,
            marked,
            moves if heat else moves // 4,
            heat,
            seed_bits(seed, name),
        )
        forests[f"{name}+"] = forest.parents

    on_host_threads(improve, len(edges))
    return forests


def _groups(labels: Labels, candidates: Array, parents: Array, is_marked: Array) -> list[Group]:
    roots = roots_of(parents)
    marks = np.bincount(roots[is_marked], minlength=len(roots))
    members = np.flatnonzero(marks[roots])
    members = members[np.lexsort((roots[members], -marks[roots[members]]))]
    names = dict(zip(members.tolist(), labels.take(candidates[members]).tolist(), strict=True))
    groups = []
    for tree in np.split(members, np.flatnonzero(np.diff(roots[members])) + 1):
        marked, connectors = (
            [names[node] for node in tree[is_marked[tree] == flag].tolist()] for flag in (True, False)
        )
        edges = [(names[parents[node]], names[node]) for node in tree[parents[tree] >= 0].tolist()]
        groups.append(Group(marked, connectors, names[roots[tree[0]]], edges))
    return groups
