import numpy as np
import pyarrow as pa
import pytest

from gpu_graphmine.engine import cpu_engine
from gpu_graphmine.graph import host_text
from gpu_graphmine.graph.numbering import number_labels
from gpu_graphmine.primitives import hash_table


@pytest.fixture(params=[4, 1 << 20], ids=["growing", "roomy"])
def first_slots(request, monkeypatch):
    monkeypatch.setattr(hash_table, "_FIRST_SLOTS", request.param)


@pytest.mark.parametrize("rows", [2, 3, 2000])
def test_scattered_integers_are_numbered_in_rising_order(engine, first_slots, rows):
    random = np.random.default_rng(rows)
    pool = np.concatenate([[0, 1, -1, -(2**63), 2**63 - 1], random.integers(-(2**62), 2**62, 700)])
    columns = [pool[:5], random.choice(pool, rows), random.choice(pool, rows)]
    labels, numbers = number_labels(engine, [engine.asarray(column) for column in columns])
    assert labels.host.tolist() == sorted(set(np.concatenate(columns).tolist()))
    for column, found in zip(columns, numbers, strict=True):
        assert np.array_equal(labels.host[engine.to_host(found)], column)


def _number_words(words):
    column = pa.chunked_array([words[:7], [], words[7:]], pa.large_string())
    labels, (first, second) = number_labels(cpu_engine(), [column[:20], column[20:]])
    assert labels.host.tolist() == list(dict.fromkeys(words))
    assert labels.host[np.concatenate([first, second])].tolist() == words


@pytest.mark.parametrize("seed", range(3))
def test_strings_are_numbered_by_first_appearance(first_slots, monkeypatch, seed):
    monkeypatch.setattr(host_text, "_PIECE_ROWS", 100)
    random = np.random.default_rng(seed)
    pool = ["".join(random.choice(list("ab7é"), length)) for length in random.integers(0, 20, 300)]
    _number_words([[*pool, "", "\0", "\0\0"][at] for at in random.integers(303, size=3000)])


def test_only_empty_strings():
    _number_words([""] * 30)


@pytest.mark.parametrize("other", ["ab", "abc"])
def test_strings_whose_hashes_collide_stay_apart(monkeypatch, other):
    hash_rows = host_text._hash_rows

    def colliding_at_first(strings, seed, codes):
        return hash_rows(strings, seed, codes) if seed else codes.fill(5)

    monkeypatch.setattr(host_text, "_hash_rows", colliding_at_first)
    _number_words(["aa"] * 29 + [other])
