"""The results for many seed sets or users: a sequence of scores that is also one long table."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple, Self, overload

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.graph import BipartiteLabels, Graph, Labels
from gpu_graphmine.graph.exports import Columns
from gpu_graphmine.rank.scores import Scores
from gpu_graphmine.rank.top_k_push import TopLists


class Found(NamedTuple):
    """Some nodes, on the host, with their scores and a bound on the L1 error. `None` stands for all nodes."""

    nodes: Array
    scores: Array
    error_bound: float


class ScoreLists(Sequence[Scores], Columns):
    """One `Scores` for each seed set.

    `to_pandas`, `to_arrow` and `to_cudf` give the columns `set` (its position), `node` and `score`, and with
    `top` also `rank`, from 1.
    """

    def __init__(self, graph: Graph, found: Sequence[Found], device: str) -> None:
        self.device = device
        self._labels, self._result_engine = graph.labels, graph.result_engine
        self._found, self._made = found, dict[int, Scores]()

    @property
    def error_bound(self) -> float:
        """The largest of the members' bounds."""
        return float(max((found.error_bound for found in self._found), default=0))

    def followed_by(self, others: Sequence[Self]) -> Self:
        """One result from several on the same graph."""
        joined = copy.copy(self)
        joined._found = [found for lists in (self, *others) for found in lists._found]
        joined._made = {}
        return joined

    def __len__(self) -> int:
        return len(self._found)

    @overload
    def __getitem__(self, index: int) -> Scores: ...
    @overload
    def __getitem__(self, index: slice) -> list[Scores]: ...
    def __getitem__(self, index: int | slice) -> Scores | list[Scores]:
        position = range(len(self))[index]
        if isinstance(position, range):
            return [self[member] for member in position]
        if position not in self._made:
            nodes, scores, bound = self._found[position]
            labels = (
                self._labels
                if nodes is None
                else Labels(self._labels.take(self._result_engine.asarray(nodes)))
            )
            self._made[position] = Scores(labels, self._result_engine.asarray(scores), self.device, bound)
        return self._made[position]

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {len(self):,} lists of scores, computed on the {self.device.upper()}>"
        )

    def _columns(self) -> dict[str, Any]:
        engine, xp, count = self._result_engine, self._result_engine.xp, len(self._labels)
        if self._found and self._found[0].nodes is None:
            rows = xp.arange(len(self) * count)
            scores = xp.concatenate([found.scores for found in self._found])
            return {"set": rows // count, "node": (self._labels, rows % count), "score": scores}
        owners, ranks, nodes, scores = map(engine.asarray, self._ranked_rows())
        return {"set": owners, "rank": ranks, "node": (self._labels, nodes), "score": scores}

    def _ranked_rows(self) -> tuple[Array, Array, Array, Array]:
        """Host arrays of each row's list, rank, node and score."""
        lengths = np.array([len(found.nodes) for found in self._found], np.int64)
        owners = np.repeat(np.arange(len(self)), lengths)
        ranks = np.arange(1, len(owners) + 1) - (np.cumsum(lengths) - lengths)[owners]
        nodes = np.concatenate([np.empty(0, np.int64), *(found.nodes for found in self._found)])
        return owners, ranks, nodes, np.concatenate([np.empty(0), *(found.scores for found in self._found)])


class _TopListView(Sequence[Found]):
    """Creates a user's `Found` on access, so that a million users need no Python loop."""

    def __init__(self, lists: TopLists) -> None:
        self.lists = lists

    def __len__(self) -> int:
        return len(self.lists.lengths)

    def __getitem__(self, index: Any) -> Any:
        nodes, scores, length, bound = (column[index] for column in self.lists)
        return Found(nodes[:length], scores[:length], float(bound))


class Recommendations(ScoreLists):
    """One `Scores` for each user, highest first.

    `to_pandas`, `to_arrow` and `to_cudf` give the columns `user`, `rank`, `node` and `score`. Where the users are
    a bipartite graph's first side, `node` is `item`, and both hold bare labels, ready to be joined with other tables.
    """

    _found: _TopListView

    def __init__(self, graph: Graph, users: Array, lists: TopLists, device: str) -> None:
        """`users` and `lists` are on the host."""
        super().__init__(graph, _TopListView(lists), device)
        self._users = users

    @property
    def error_bound(self) -> float:
        return float(self._found.lists.bounds.max(initial=0))

    def followed_by(self, others: Sequence[Self]) -> Self:
        joined, parts = copy.copy(self), (self, *others)
        columns = zip(*(part._found.lists for part in parts), strict=True)
        joined._found, joined._made = _TopListView(TopLists(*map(np.concatenate, columns))), {}
        joined._users = np.concatenate([part._users for part in parts])
        return joined

    def _ranked_rows(self) -> tuple[Array, Array, Array, Array]:
        lists = self._found.lists
        owners, positions = np.nonzero(np.arange(lists.nodes.shape[1]) < lists.lengths[:, None])
        return owners, positions + 1, lists.nodes[owners, positions], lists.scores[owners, positions]

    def _columns(self) -> dict[str, Any]:
        owners, ranks, nodes, scores = self._ranked_rows()
        labels, put = self._labels, self._result_engine.asarray
        user_labels, node_labels, name = labels, labels, "node"
        if isinstance(labels, BipartiteLabels) and (self._users < len(labels.first)).all():
            user_labels, node_labels, name = labels.first, labels.second, "item"
            nodes -= len(labels.first)
        return {
            "user": (user_labels, put(self._users[owners])),
            "rank": put(ranks),
            name: (node_labels, put(nodes)),
            "score": put(scores),
        }
