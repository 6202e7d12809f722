"""A log's deletions and its order are recognized in every format, or reported."""

import json

import pandas as pd
import pytest

from gpu_graphmine.errors import InputError
from gpu_graphmine.io.change_log import ChangeLog


@pytest.fixture(params=["csv", "parquet", "jsonl", "hive"])
def run_stream(request, tmp_path, graphmine):
    """The triangle count, or the error, for a log that has the rows of a triangle and then edge 1-2 again."""

    def run(columns, *options, ends=((1, 2), (2, 3), (3, 1), (1, 2))):
        frame, path = (
            pd.DataFrame(ends, columns=["src", "dst"]).assign(**columns),
            tmp_path / f"log.{request.param}",
        )
        if request.param == "csv":
            frame.to_csv(path, index=False)
        elif request.param == "jsonl":
            frame.to_json(path, orient="records", lines=True)
        elif request.param == "hive":
            frame.assign(date="2024-01-01").to_parquet(path, partition_cols=["date"])
        else:
            frame.to_parquet(path)
        status, output, error = graphmine("stream", path, "--json", *options)
        return error if status else json.loads(output.splitlines()[-1])["triangles"]

    return run


@pytest.mark.parametrize(
    ("name", "insert", "delete"),
    [("event", "add", "remove"), ("type", "FOLLOW", "UNFOLLOW"), ("op", "I", "D"), ("delta", 1, -1)],
)
def test_deletions_are_recognized(run_stream, name, insert, delete):
    assert run_stream({name: [insert] * 3 + [delete]}) == 0


@pytest.mark.parametrize(("name", "insert", "delete"), [("op", "open", "close"), ("kind", "like", "unlike")])
def test_unknown_operations_are_shown(run_stream, name, insert, delete):
    columns = {name: [insert] * 3 + [delete]}
    assert repr(insert) in run_stream(columns)


def test_options_map_unknown_operations(run_stream):
    columns = {"op": ["open"] * 3 + ["close"]}
    options = ["--insert-value", "open", "--delete-value", "CLOSE"]
    assert run_stream(columns, *options) == 0


def test_an_operation_that_no_option_maps_is_reported(run_stream):
    error = run_stream({"state": ["open"] * 3 + ["close"]}, "--insert-value", "open")
    assert " 'close'" in error and "--delete-value" in error


@pytest.mark.parametrize("columns", [{"type": ["Directed", "Undirected"] * 2}, {"weight": [1, 1, 1, -1]}])
def test_other_columns_are_not_operations(run_stream, columns):
    assert run_stream(columns) == 1


def test_times_in_nanoseconds_are_ordered_exactly(run_stream):
    times = [1_700_000_000_000_000_000 + offset for offset in (9, 1, 2, 3)]
    assert run_stream({"op": ["remove", "add", "add", "add"], "ts": times}) == 0


@pytest.mark.parametrize("tied", [["remove", "add"], ["add", "remove"]])
def test_ties_in_a_newest_first_log_take_the_consistent_order(run_stream, tied):
    columns = {"op": [*tied, "add", "add"], "time": [7, 7, 5, 3]}
    assert run_stream(columns, ends=[(1, 2), (1, 2), (2, 3), (3, 1)]) == 0


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ([20230101, 20230601, 20240101, 20240102], "20241231"),
        ([2019, 2020, 2021, 2022], "years"),
        ([44927, 45078, 45292, 45293], "day numbers"),
        (["01/03/2024", "02/03/2024", "03/03/2024", "04/03/2024"], "year first"),
    ],
)
def test_times_that_are_not_seconds_are_rejected(run_stream, times, message):
    assert message in run_stream({"time": times}, "--window", "7d")


def test_dates_with_a_utc_suffix(run_stream):
    times = [f"2024-03-{day:02} 10:00:00 UTC" for day in (1, 2, 3, 20)]
    assert run_stream({"time": times}, "--window", "7d") == 0


@pytest.mark.parametrize(
    "date_format", ["%d/%m/%Y", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M", "%b %d, %Y", "%d %B %Y"]
)
def test_dates_in_text_whose_order_the_column_settles(tmp_path, date_format):
    dates = pd.to_datetime(["2024-03-02", "2024-05-01", "2024-12-13"]) + pd.Timedelta(
        hours=15 * (":" in date_format)
    )
    pd.DataFrame({"src": 1, "dst": 2, "when": dates.strftime(date_format)}).to_csv(
        tmp_path / "log.csv", index=False
    )
    [batch] = ChangeLog(str(tmp_path / "log.csv"), time_need="required")
    assert batch.times.tolist() == [date.timestamp() for date in dates]


def test_a_later_date_in_another_order_is_reported(tmp_path):
    (tmp_path / "log.csv").write_text("src,dst,date\n" + "1,2,13/01/2024\n" * 300 + "1,2,01/14/2024\n")
    with pytest.raises(InputError, match=r"line 302: .*%d/%m/%Y"):
        list(ChangeLog(str(tmp_path / "log.csv"), time_need="required"))
