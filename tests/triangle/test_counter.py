"""What users do with a counter: labels, single changes, checkpoints, series and mistakes."""

import datetime
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpu_graphmine as gm
from gpu_graphmine.triangle.stream.series import TriangleSeries
from gpu_graphmine.triangle.stream.state import Run
from tests.triangle.oracles import clean_stream, dirty_stream, feed, final_graph, total


def test_text_labels_come_back_as_typed(device):
    names = np.array(["007", "7", "NA", "é", "C#", "1e5", "-0", "9" * 25, "a long label " * 3, "0"], object)
    src, dst, signs = dirty_stream(10, 200)
    counter = feed(gm.TriangleCounter(device=device), (names[src], names[dst], signs), 60)
    assert counter.local().to_dict() == nx.triangles(final_graph(names[src], names[dst], signs))


def test_a_column_may_turn_to_text_in_mid_stream():
    counter = gm.TriangleCounter()
    counter.update([1, 2], [2, 3])
    counter.update(["3", "x"], ["1", "1"])
    assert counter.local().to_dict() == {"1": 1, "2": 1, "3": 1, "x": 0}


def test_single_changes_equal_one_update():
    rows = dirty_stream(40, 3000)
    counter = gm.TriangleCounter(budget=200, seed=4)
    for u, v, sign in rows.T:
        (counter.add if sign > 0 else counter.remove)(u, v)
    assert counter.count == pytest.approx(feed(gm.TriangleCounter(budget=200, seed=4), rows, 3000).count)
    assert counter.top(1) == counter.local().top(1)


def test_a_refused_single_change_is_named_and_the_others_are_kept():
    counter = gm.TriangleCounter("thinkd-acc", budget=10)
    for edge in [(1, 2), (2, 3), (2, 1), (1, 3)]:
        counter.add(*edge)
    with pytest.raises(gm.InputError, match=r"add\(2, 1\)"):
        _ = counter.count
    assert counter.count == 1


def test_times_may_be_dates():
    days = pd.Series(pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-03"]))
    counter = gm.TriangleCounter(window=datetime.timedelta(days=7))
    counter.update([1, 2, 3], [2, 3, 1], time=days)
    assert counter.count == 1
    counter.add(8, 9, datetime.datetime(2024, 1, 8, tzinfo=datetime.UTC))
    assert counter.count == 0


CHECKPOINTED = [
    {"budget": 150},
    {"memory": "256kB"},
    {"method": "exact", "local": False},
    {"budget": 150, "window": 900},
    {"method": "wrs", "budget": 150},
    {"method": "thinkd-fast", "rate": 0.3},
    {"method": "triest-fd", "budget": 150},
    {"method": "esd", "rate": 0.5},
]


@pytest.mark.parametrize("options", CHECKPOINTED, ids=str)
@pytest.mark.parametrize("cut", [0, 1111])
def test_a_resumed_counter_equals_an_unbroken_one(options, cut, tmp_path):
    src, dst, signs = clean_stream(70, 2500)
    rows = (np.char.add("n", src.astype(str)), np.char.add("n", dst.astype(str)), signs, np.arange(2500))
    whole = feed(gm.TriangleCounter(**options), rows, 2500)
    feed(gm.TriangleCounter(**options), [column[:cut] for column in rows], 400).save(tmp_path / "c")
    resumed = feed(gm.load(tmp_path / "c"), [column[cut:] for column in rows], 2500)
    assert (resumed.changes, resumed.stored_edges, resumed.exact) == (2500, whole.stored_edges, whole.exact)
    assert resumed.interval() == pytest.approx(whole.interval())
    if whole.settings.local:
        assert resumed.local().to_dict() == pytest.approx(whole.local().to_dict(), abs=1e-6)


@pytest.mark.parametrize(("name", "options"), [("auto", CHECKPOINTED[3]), ("wrs", CHECKPOINTED[4])])
def test_checkpoints_of_format_version_1_go_on_as_they_did(name, options):
    """Each was saved after the first 1,111 of these changes."""
    src, dst, signs = clean_stream(70, 2500)
    rows = (np.char.add("n", src.astype(str)), np.char.add("n", dst.astype(str)), signs, np.arange(2500))
    resumed = gm.load(Path(__file__).with_name(f"version1-{name}.counter"))
    feed(resumed, [column[1111:] for column in rows], 2500)
    whole = feed(gm.TriangleCounter(**options), rows, 2500)
    assert resumed.local().to_dict() == pytest.approx(whole.local().to_dict(), abs=1e-6)


def test_device_input_gives_device_results(gpu):
    from gpu_graphmine.engine import choose_engine

    engine, rows = choose_engine(gpu), dirty_stream(20, 300)
    counter = gm.TriangleCounter()
    counter.update(*rows[:, :100])
    counter.update(*map(engine.asarray, rows[:, 100:]))
    assert counter.device == "gpu"
    assert not isinstance(counter.local().array, np.ndarray)
    assert counter.local().to_dict() == nx.triangles(final_graph(*rows))


def test_an_interrupted_counter_refuses_to_answer(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    counter = gm.TriangleCounter()
    monkeypatch.setattr(Run, "advance", interrupt)
    with pytest.raises(KeyboardInterrupt):
        counter.update([1], [2])
    with pytest.raises(RuntimeError, match="interrupted"):
        _ = counter.count


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "thinkd"}, "one of auto"),
        ({"memory": "lots"}, "512MB"),
        ({"memory": 10}, "at least"),
        ({"memory": "1GB", "budget": 5}, "not both"),
        ({"budget": 2}, "whole number"),
        ({"method": "thinkd-fast"}, "needs a rate"),
        ({"method": "thinkd-fast", "rate": 1.5}, "1.5"),
        ({"method": "wrs", "budget": 50, "window": "1d"}, "not window"),
        ({"method": "wrs", "budget": 50, "alpha": 1}, "alpha"),
        ({"window": "7 years"}, "7d"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        gm.TriangleCounter(**options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [3]), "2 labels but dst has 1"),
        (([1, 2], [3, 4], [1, 0], [5, 6]), "0 in row 2"),
        (([1, None], [3, 4], None, [5, 6]), "no label in row 2"),
        (([1.5], [3], None, [5]), "1.5"),
        (([1, 2], [3, 4]), "needs the time"),
        (([1, 2], [3, 4], None, [6, 5]), "goes back .* row 2"),
        (([1], [3], None, [2]), "goes back .* row 1"),
        (([1], [3], None, [1.7e12]), "too large to be in seconds"),
    ],
)
def test_a_bad_update_changes_nothing(arguments, message):
    counter = gm.TriangleCounter(window="1d")
    counter.update([1, 2, 3], [2, 3, 1], time=[1, 2, 3])
    with pytest.raises(gm.InputError, match=message):
        counter.update(*arguments)
    assert (counter.changes, counter.count) == (3, 1)


@pytest.mark.parametrize("batch", [1, 64, 900])
def test_a_series_in_time_reports_the_window_at_each_step(batch):
    rows = dirty_stream(15, 900, 0.1)
    times = np.cumsum(np.random.default_rng(0).choice([0, 1, 2, 300], 900, p=[0.3, 0.4, 0.295, 0.005]))
    series, reports = TriangleSeries(gm.TriangleCounter(window=120), "50s"), []
    for first in range(0, 900, batch):
        reports += series.update(*rows[:, first : first + batch], times[first : first + batch])
    assert [report.time for report in reports] == list(range(-(-times[0] // 50) * 50, times[-1], 50))
    for report in reports:
        seen = int(np.sum(times <= report.time))
        expected = total(final_graph(*rows[:, :seen], times, since=report.time - 120))
        assert (report.changes, report.triangles) == (seen, expected)


def test_a_sudden_clique_is_flagged_and_steady_traffic_is_not():
    src, dst, _ = dirty_stream(200, 20_000)
    src[15_000:15_190], dst[15_000:15_190] = np.triu_indices(20, 1)
    reports = TriangleSeries(gm.TriangleCounter(window=2000), 500).update(src, dst, time=np.arange(20_000))
    assert [report.changes for report in reports if report.burst] == [15_500]
    above = TriangleSeries(gm.TriangleCounter(), 1, threshold=0).update([1, 2, 3], [2, 3, 1])
    assert [report.burst for report in above] == [False, False, True]
