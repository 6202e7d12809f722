"""One change at a time, with sets and dicts: what the batched counters must equal."""

import collections
import math
import random

import networkx as nx
import numpy as np

from gpu_graphmine.engine.hashing import seed_bits

_MASK = 2**64 - 1


def mix(bits):
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _MASK
    return bits ^ bits >> 31


def draw(seed, position):
    return mix(int(seed_bits(seed, "edge sample")) + position * 0x9E3779B97F4A7C15 & _MASK)


def clean_stream(nodes, length, deleting=0.25, seed=0):
    """Rows (u, v, sign) that insert only absent edges and delete only present ones, in either direction."""
    rng, live, rows = random.Random(seed), [], []
    while len(rows) < length:
        u, v = rng.sample(range(nodes), 2)
        if live and rng.random() < deleting:
            rows.append((*rng.sample(live.pop(rng.randrange(len(live))), 2), -1))
        elif (min(u, v), max(u, v)) not in live:
            live.append((min(u, v), max(u, v)))
            rows.append((u, v, 1))
    return np.array(rows).T


def dirty_stream(nodes, length, deleting=0.25, seed=0):
    """Rows with repeats, loops and deletions of absent edges."""
    rng = np.random.default_rng(seed)
    return np.vstack([rng.integers(nodes, size=(2, length)), np.where(rng.random(length) < deleting, -1, 1)])


def final_graph(src, dst, signs, times=None, since=None):
    graph = nx.Graph()
    for row, (u, v, sign) in enumerate(zip(list(src), list(dst), signs, strict=True)):
        graph.add_nodes_from([u, v])
        if sign > 0 and u != v:
            graph.add_edge(u, v, time=None if times is None else times[row])
        elif graph.has_edge(u, v):
            graph.remove_edge(u, v)
    if since is not None:
        graph.remove_edges_from([(u, v) for u, v, time in graph.edges(data="time") if time <= since])
    return graph


def total(graph):
    return sum(nx.triangles(graph).values()) // 3


class Sequential:
    """ThinkD-FAST (`rate`), ThinkD-ACC (`budget`) and WRS (`budget` and `alpha`), as published."""

    def __init__(self, seed, budget=0, alpha=0.0, rate=None):
        self.seed, self.rate = seed, rate
        self.room_size = math.floor(alpha * budget)
        self.reservoir_size = budget - self.room_size
        self.room, self.reservoir = [], []
        self.outside = self.unpaired_stored = self.unpaired_unstored = 0
        self.local = collections.Counter()

    @property
    def count(self):
        return sum(self.local.values()) / 3

    def run(self, src, dst, signs):
        for position, (u, v, sign) in enumerate(zip(src.tolist(), dst.tolist(), signs.tolist(), strict=True)):
            self._count(u, v, sign)
            if sign > 0:
                self._insert(frozenset((u, v)), draw(self.seed, position))
            else:
                self._delete(frozenset((u, v)))
        return self

    def _count(self, u, v, sign):
        stored = set(self.room + self.reservoir)
        population = self.outside + self.unpaired_stored + self.unpaired_unstored
        for w in {end for edge in stored if u in edge for end in edge} - {u, v}:
            if frozenset((v, w)) in stored:
                sampled = sum(frozenset((end, w)) not in self.room for end in (u, v))
                held = min(self.reservoir_size, population)
                probability = (
                    self.rate**2 if self.rate else math.perm(held, sampled) / math.perm(population, sampled)
                )
                for node in (u, v, w):
                    self.local[node] += sign / probability

    def _insert(self, edge, bits):
        self.room.append(edge)
        if len(self.room) <= self.room_size:
            return
        edge, unpaired = self.room.pop(0), self.unpaired_stored + self.unpaired_unstored
        self.outside += 1
        if self.rate:
            self.reservoir += [edge] * ((bits >> 11) / 2**53 < self.rate)
        elif unpaired and bits * unpaired >> 64 < self.unpaired_stored:
            self.unpaired_stored -= 1
            self.reservoir.append(edge)
        elif unpaired:
            self.unpaired_unstored -= 1
        elif len(self.reservoir) < self.reservoir_size:
            self.reservoir.append(edge)
        elif (place := bits * self.outside >> 64) < self.reservoir_size:
            self.reservoir[place] = edge

    def _delete(self, edge):
        if edge in self.room:
            self.room.remove(edge)
            return
        self.outside -= 1
        if edge in self.reservoir:
            self.unpaired_stored += 1
            self.reservoir[self.reservoir.index(edge)] = self.reservoir[-1]
            self.reservoir.pop()
        else:
            self.unpaired_unstored += 1


def feed(counter, columns, batch):
    for first in range(0, len(columns[0]), batch):
        counter.update(*(column[first : first + batch] for column in columns))
    return counter
