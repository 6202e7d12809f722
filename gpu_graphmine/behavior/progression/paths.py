"""Passes over a log, user by user: the likeliest stages of each one's actions, and the likelihood of them all."""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine, cpu_engine
from gpu_graphmine.engine.intrinsics import (
    F64,
    I8,
    I32,
    I64,
    Bools,
    F64Table,
    Private,
    Tally,
    f64,
    i64,
    kernel,
    log,
    tally,
)

GAP_LIMITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800, "month": 2_592_000}
GAPS = [*(f"under {'an' if name == 'hour' else 'a'} {name}" for name in GAP_LIMITS), "longer"]
_FIRST_ACTION = len(GAPS)


class Log(NamedTuple):
    """Some users' actions in time order, each with the bin of the gap before it."""

    indptr: I64
    actions: I32
    gaps: I8

    @classmethod
    def of(cls, users: Array, actions: Array, times: Array) -> tuple["Log", Array]:
        """On the host. Also returns the rows in its order, in which equal times keep theirs."""
        order = np.arange(len(users)) if (times[1:] >= times[:-1]).all() else np.argsort(times, kind="stable")
        order = order[cpu_engine().order(users[order])]
        starts, waits = np.flatnonzero(np.diff(users[order], prepend=-1)), np.diff(times[order], prepend=0)
        gaps = np.zeros(len(order), np.int8)
        for limit in GAP_LIMITS.values():
            gaps += waits >= limit
        gaps[starts] = _FIRST_ACTION
        return cls(np.append(starts, len(users)), actions[order].astype(np.int32), gaps), order


class Model(NamedTuple):
    """Counts, probabilities or their logarithms. Each table has a column for each stage."""

    actions: F64Table
    gaps: F64Table
    """With a last row for a user's first action, which has no gap."""
    moves: F64Table
    """Into the column's stage: from each stage, and in the last row from the start."""

    def probabilities(self) -> "Model":
        """From counts, each with one added. Nobody moves back."""
        actions, gaps, stages = self.actions + 1, self.gaps[:-1] + 1, self.moves.shape[1]
        moves = (self.moves + 1) * np.vstack([np.triu(np.ones((stages, stages))), np.ones(stages)])
        gaps = np.vstack([gaps / gaps.sum(axis=0), np.ones(stages)])
        return Model(actions / actions.sum(axis=0), gaps, moves / moves.sum(axis=1, keepdims=True))

    def logarithms(self) -> "Model":
        return Model(*(np.log(table, out=np.zeros(table.shape), where=table > 0) for table in self))

    def objective(self) -> float:
        """Of counts: the log-likelihood of the paths that made them, with the prior that the added ones stand for."""
        return float(
            sum(
                ((counts + 1) * logs).sum()
                for counts, logs in zip(self, self.probabilities().logarithms(), strict=True)
            )
        )


def assign(engine: Engine, log: Log, used: Array, logs: Model) -> Array:
    """The int8 stage of each action of the `used` users."""
    stages, longest = logs.moves.shape[1], int(engine.xp.diff(log.indptr).max())
    path, scores = engine.xp.zeros(len(log.actions), np.int8), engine.scratch(stages, np.float64)
    back = engine.scratch(longest * stages, np.int8)
    engine.launch(
        _viterbi,
        len(used),
        log,
        used,
        Model(*map(engine.asarray, logs)),
        scores,
        back,
        path,
        work=stages * len(path),
    )
    return path


def cut_evenly(engine: Engine, log: Log, stages: int, wobble: float, seed: np.uint64) -> Array:
    """A first guess: each user's actions in parts that are equal, but for a random `wobble` that all users share."""
    shares = np.cumsum(1 + wobble * np.random.default_rng(seed).uniform(-1, 1, stages))
    path = engine.xp.empty(len(log.actions), np.int8)
    engine.launch(
        _cut, len(log.indptr) - 1, log.indptr, engine.asarray(shares / shares[-1]), path, work=len(path)
    )
    return path


def count(engine: Engine, log: Log, used: Array, path: Array, kinds: int, stages: int) -> Model:
    sums = [engine.tallies(rows * stages, np.int64) for rows in (kinds, _FIRST_ACTION + 1, stages + 1)]
    engine.launch(_count, len(used), log, used, path, stages, *sums, work=len(path))
    return Model(*(engine.to_host(table.sum(axis=0)).reshape(-1, stages) for table in sums))


def likelihoods(engine: Engine, log: Log, used: Array, model: Model) -> Array:
    """The host log-likelihood of each `used` user's actions and gaps, over all paths."""
    sums, beliefs = engine.xp.zeros(len(used)), engine.scratch(model.moves.shape[1], np.float64)
    engine.launch(
        _forward,
        len(used),
        log,
        used,
        Model(*map(engine.asarray, model)),
        beliefs,
        sums,
        work=4 * len(log.actions),
    )
    return engine.to_host(sums[used])


@kernel
def _cut(user: int, indptr: I64, shares: F64, path: I8) -> None:
    stage, first, length = 0, indptr[user], indptr[user + 1] - indptr[user]
    for at in range(length):
        while shares[stage] * f64(length) < f64(at) + 0.5:
            stage += 1
        path[first + at] = stage


@kernel
def _viterbi(
    user: int, log: Log, used: Bools, logs: Model, scores: Private[F64], back: Private[I8], path: I8
) -> None:
    first, last, stages = log.indptr[user], log.indptr[user + 1], len(scores)
    if not used[user]:
        return
    for stage in range(stages):
        scores[stage] = logs.moves[stages, stage] + logs.actions[log.actions[first], stage]
    for at in range(first + 1, last):
        action, gap = i64(log.actions[at]), i64(log.gaps[at])
        for later in range(
            stages
        ):  # from the last stage down, so that the earlier scores are still the old ones
            stage = stages - 1 - later
            best, source = scores[stage] + logs.moves[stage, stage], stage
            for before in range(stage):
                score = scores[before] + logs.moves[before, stage]
                source = before if score > best else source
                best = max(best, score)
            scores[stage] = best + logs.actions[action, stage] + logs.gaps[gap, stage]
            back[(at - first) * stages + stage] = source
    stage = 0
    for other in range(stages):
        stage = other if scores[other] > scores[stage] else stage
    for later in range(last - first):
        path[last - 1 - later] = stage
        stage = i64(back[(last - 1 - later - first) * stages + stage])


@kernel
def _count(
    user: int,
    log: Log,
    used: Bools,
    path: I8,
    stages: int,
    actions: Tally[I64],
    gaps: Tally[I64],
    moves: Tally[I64],
) -> None:
    before = stages
    if used[user]:
        for at in range(log.indptr[user], log.indptr[user + 1]):
            stage = i64(path[at])
            tally(actions, i64(log.actions[at]) * stages + stage, 1)
            tally(gaps, i64(log.gaps[at]) * stages + stage, 1)
            tally(moves, before * stages + stage, 1)
            before = stage


@kernel
def _forward(user: int, actions: Log, used: Bools, model: Model, beliefs: Private[F64], sums: F64) -> None:
    first, stages = actions.indptr[user], len(beliefs)
    if used[user]:
        for at in range(first, actions.indptr[user + 1]):
            total = 0.0
            for later in range(stages):
                stage = stages - 1 - later
                chance = model.moves[stages, stage] if at == first else 0.0
                for before in range(stage + 1 if at > first else 0):
                    chance += beliefs[before] * model.moves[before, stage]
                beliefs[stage] = (
                    chance * model.actions[actions.actions[at], stage] * model.gaps[actions.gaps[at], stage]
                )
                total += beliefs[stage]
            for stage in range(stages):
                beliefs[stage] /= total
            sums[user] += log(total)
