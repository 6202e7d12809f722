"""`graphmine stream`."""

import json
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import gpu_graphmine as gm
from gpu_graphmine.generators import with_deletions
from gpu_graphmine.io import change_log
from tests.triangle.oracles import clean_stream, dirty_stream, final_graph, total

ROWS = clean_stream(25, 400)
TRUTH = total(final_graph(*ROWS))


@pytest.fixture
def stream(graphmine, tmp_path):
    """Runs the command on some text, and returns its JSON, or its message if it fails."""

    def run(text, *options, name="log.txt"):
        (tmp_path / name).write_text(text)
        code, out, err = graphmine("stream", tmp_path / name, "--json", *options)
        assert (code == 0) == bool(out)
        assert code == 0 or err.count("\n") == 1
        return json.loads(out) if code == 0 else err

    return run


def lines(template, rows=ROWS, start=0):
    return "".join(
        template.format(u=u, v=v, s=s, mark="+-"[int(s < 0)], word=("add", "delete")[int(s < 0)], t=t) + "\n"
        for t, (u, v, s) in enumerate(rows.T, start)
    )


@pytest.mark.parametrize(
    ("head", "template"),
    [
        ("", "{u}\t{v}\t{s}"),
        ("", "{mark} {u} {v} {t}"),
        ("", "{u} {v} {t} {mark}"),
        ("% sym unweighted\n", "{u} {v} {s:+} 1600000{t:03}"),
        ("Source,Target,Sign\n", "a{u},a{v},{s}"),
        ("op;time;from;to\n", "{word};2024-01-01 00:00:00.{t:03};{u};{v}"),
    ],
    ids=["thinkd", "triest", "tonic", "konect", "csv", "words"],
)
def test_logs_read_as_they_are(stream, head, template):
    result = stream(head + lines(template))
    assert (result["changes"], result["triangles"], result["exact"]) == (400, TRUTH, True)
    assert (result["interval"], result["device"]) == ([TRUTH, TRUTH], "cpu")


def test_the_command_equals_the_library(stream, device):
    counter = gm.TriangleCounter("wrs", budget=60, seed=5)
    counter.update(*ROWS)
    result = stream(lines("{u} {v} {s}"), "--method", "wrs", "--budget", 60, "--seed", 5, "--device", device)
    assert result["interval"] == pytest.approx(counter.interval())
    assert (result["exact"], result["device"]) == (False, device)


def test_a_signed_network_is_not_taken_for_deletions(stream):
    rows = clean_stream(25, 200, 0)
    everything = total(final_graph(*rows))
    rows[2, ::5] = -1
    assert "--sign-column none" in stream(lines("{u} {v} {s}", rows))
    assert "--sign-column none" in stream("# FromNodeId ToNodeId Sign\n" + lines("{u} {v} {s}", rows))
    assert stream(lines("{u} {v} {s}", rows), "--sign-column", "none")["triangles"] == everything
    assert stream(lines("{u} {v} {s}", rows), "--sign-column", 3)["triangles"] == total(final_graph(*rows))


def test_a_relation_listed_as_1_one_way_and_minus_1_the_other_is_not_taken_for_deletions(stream):
    src, dst, ones = clean_stream(40, 500, 0)
    rows = np.random.default_rng(0).permutation(np.hstack([[src, dst, ones], [dst, src, -ones]]), axis=1)
    assert "--sign-column none" in stream(lines("{u} {v} {s}", rows))


def test_weights_that_start_with_ones_are_not_signs(stream):
    result = stream("1 2 1\n" * 300 + "2 3 1\n1 3 4\n")
    assert (result["triangles"], result["signs_from"]) == (1, None)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("1 2 1\n1 2 -1\n2 3 7\n", [], "log.txt, line 3: column 3 has 7"),
        (
            "1 2\n# a remark\n2 1\n",
            ["--method", "wrs", "--budget", 9],
            "line 3: inserts an edge that is already",
        ),
        ("1 2\n2 3\n", ["--window", "1d"], "--time-column"),
        ("1 2 9\n2 3 8\n", ["--window", 5, "--no-sort"], "line 2: time goes back"),
        ("1 2 1700000000000\n", ["--window", "1d"], "--time-unit"),
        ("1 2 45361.5\n2 3 45380\n", ["--window", "7d"], "spreadsheet's day numbers"),
        ("u,v,op\n1,2,new\n2,3,new\n1,2,del\n", [], "line 2: op has 'new', which is not a sign"),
        ("1 2 0\n1 3 1700000000\n", ["--every", "1s"], "longer step"),
        ("1 2\n3\n", [], "line 2: found 1 field"),
        ("1 2\n", ["--threshold", 3], "needs --every"),
        ("1 2\n", ["--plot", "a.bmp"], ".png"),
    ],
)
def test_bad_input_gives_one_line_and_no_file(stream, tmp_path, text, options, message):
    assert message in stream(text, *options, "-o", tmp_path / "out.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["log.txt"]


@pytest.mark.parametrize("date", ["2024-03-{:02}", "2024/03/{:02} 10:00:00"])
def test_a_time_unit_leaves_dates_alone(stream, graphmine, tmp_path, date):
    rows = {"source": [1, 2, 3, 4, 4], "target": [2, 3, 1, 2, 3], "when": [1, 9, 10, 11, 12]}
    frame = pd.DataFrame(rows | {"when": list(map(date.format, rows["when"]))})
    options = ["--window", "7d", "--time-unit", "ms"]
    assert stream(frame.to_csv(index=False), *options)["triangles"] == 1
    frame.astype({"when": "datetime64[ms]"}).to_parquet(tmp_path / "log.parquet")
    assert json.loads(graphmine("stream", tmp_path / "log.parquet", *options, "--json")[1])["triangles"] == 1


def test_rows_out_of_time_order_are_sorted_or_refused(stream, monkeypatch):
    shuffled = "".join(np.random.default_rng(0).permutation(lines("{mark} {u} {v} {t}").splitlines(True)))
    assert stream(shuffled)["triangles"] == TRUTH
    monkeypatch.setattr(change_log, "MOST_SORTED_ROWS", 399)
    assert "time goes back" in stream(shuffled)


def test_a_series_is_printed_written_and_drawn(stream, graphmine, tmp_path):
    rows = dirty_stream(15, 600, 0)
    options = ["--window", "100s", "--every", "1min", "--time-unit", "ms", "--plot", tmp_path / "p.png"]
    result = stream(lines("{u} {v} {t}000", rows, 1), *options, "-o", tmp_path / "series.csv")
    times = np.arange(1, 601)
    expected = [total(final_graph(*rows[:, :t], times, since=t - 100)) for t in range(60, 601, 60)]
    assert [report["triangles"] for report in result["series"]] == expected
    assert pd.read_csv(tmp_path / "series.csv")["triangles"].tolist() == expected
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert "95% interval" in graphmine("stream", tmp_path / "log.txt", *options, "--budget", 30)[1]


def test_a_plot_needs_no_step(stream, tmp_path):
    result = stream(lines("{u} {v}", dirty_stream(50, 3000)), "--budget", 300, "--plot", tmp_path / "p.svg")
    assert "series" not in result
    assert "95% interval" in (tmp_path / "p.svg").read_text()


@pytest.mark.parametrize("rest", [ROWS, ROWS[:, 150:]], ids=["the file has grown", "the next file"])
def test_a_resumed_run_equals_an_unbroken_one(stream, tmp_path, rest):
    options, checkpoint = ["--budget", 50, "--every", 40], tmp_path / "state"
    unbroken = stream(lines("{u} {v} {s}"), *options)
    stream(lines("{u} {v} {s}", ROWS[:, :150]), *options, "--checkpoint", checkpoint)
    again = [*options, "--sign-column", 3, "--resume", checkpoint, "--checkpoint", checkpoint]
    for _ in range(2):
        resumed = stream(lines("{u} {v} {s}", rest), *again)
        assert (resumed["changes"], resumed["interval"]) == (400, pytest.approx(unbroken["interval"]))
        assert [r["triangles"] for r in resumed["series"]] == pytest.approx(
            [r["triangles"] for r in unbroken["series"]]
        )


def test_a_checkpoint_refuses_other_options_and_an_edited_file(stream, tmp_path):
    text = lines("{u} {v} {s}")
    stream(text, "--budget", 50, "--checkpoint", tmp_path / "state")
    assert "budget=50" in stream(text, "--budget", 60, "--resume", tmp_path / "state")
    assert "no longer the same" in stream(
        text[:1000] + text[1000:].replace("\n", "\n99", 1), "--resume", tmp_path / "state"
    )
    assert "an input" in stream(text, "--checkpoint", tmp_path / "log.txt")


def test_reports_follow_a_slow_producer_and_a_stop_is_saved(tmp_path):
    command = [sys.executable, "-m", "gpu_graphmine", "stream", "-", "--json", "--checkpoint", tmp_path / "c"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for text, expected in [("1 2 1\n", 0), ("2 3 1\n3 1 1\n", 1), ("2 1 -1\n", 0)]:
            process.stdin.write(text)
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["triangles"] == expected
        process.terminate()
        assert json.loads(process.stdout.readline())["changes"] == 4
        assert process.wait() == 128 + signal.SIGTERM
    assert gm.load(tmp_path / "c").changes == 4


def test_ratings_are_not_deletions(graphmine, data):
    assert (
        json.loads(graphmine("stream", data / "soc-sign-bitcoinotc.csv.gz", "--json")[1])["triangles"]
        == 33_493
    )
    assert (
        json.loads(graphmine("stream", data / "as-caida20071105.txt.gz", "--json")[1])["triangles"] == 36_365
    )
    assert json.loads(graphmine("stream", data / "polblogs.mtx.gz", "--json")[1])["triangles"] == 101_043


def test_a_raw_log_out_of_order_is_counted_in_a_window(graphmine, data):
    rows = pd.read_csv(data / "sx-mathoverflow.txt.gz", sep=" ", header=None).to_numpy()
    recent = rows[rows[:, 2] > rows[:, 2].max() - 90 * 86_400]
    _, out, err = graphmine("stream", data / "sx-mathoverflow.txt.gz", "--window", "90d", "--json")
    assert json.loads(out)["triangles"] == total(final_graph(*recent.T))
    assert "counted in time order" in err


def test_every_method_is_exact_on_ego_twitter_with_deletions(graphmine, data, tmp_path):
    src, dst, signs = with_deletions(*gm.read_graph(data / "ego-twitter.txt.gz", False).edges(), 0.2)
    pd.DataFrame({"src": src, "dst": dst, "sign": signs}).to_parquet(tmp_path / "log.parquet")
    keys, counts = np.unique(src << 32 | dst, return_counts=True)
    truth = gm.triangles(np.divmod(keys[counts == 1], 2**32)).array.sum() // 3
    budget = ["--budget", 1_400_000]
    for method, size in [
        ("auto", budget),
        ("thinkd-acc", budget),
        ("wrs", budget),
        ("thinkd-fast", ["--rate", 1]),
    ]:
        result = json.loads(
            graphmine("stream", tmp_path / "log.parquet", "--json", "--method", method, *size)[1]
        )
        assert (result["triangles"], result["exact"]) == (truth, True)
