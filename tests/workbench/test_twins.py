"""While data is private, `from_positron` gives a synthetic twin."""

import json
import statistics
from pathlib import Path

import pytest

from support.cohort import MARKER, load, patients
from support.workbench import Workbench

pytestmark = pytest.mark.only("kernel")
ROWS = patients(3)


@pytest.fixture
def workbench(live, tmp_path):
    load(live, ROWS, tmp_path)
    live.type(
        r="df$seen <- as.Date('2020-01-01') + seq_len(nrow(df)); df$is_old <- df$age > 50; "
        "df$at <- as.POSIXct('2021-03-01', 'Europe/Oslo') + 3600 * seq_len(nrow(df)); "
        "df$id <- seq_len(nrow(df)); other <- tibble::as_tibble(df); who <- df$name[[1]]",
        python="df['at'] = pd.date_range('2021-03-01', periods=len(df), freq='h', "
        "tz='Europe/Oslo', unit='us'); df['seen'] = df['at'].dt.date; df['is_old'] = df.age > 50; "
        "df['id'] = range(len(df)); other = __import__('polars').from_pandas(df); "
        "who = df.index[0]",
    )
    with live.setting("private_data", "true"), Workbench(live.app) as workbench:
        yield workbench


def test_a_twin_has_the_tables_columns_types_and_common_values_but_none_of_its_rows(
    live, workbench
):
    types = live.pick(
        r="cat(class(other)[1], sapply(df, function(it) class(it)[1]), attr(df$at, 'tzone'))",
        python="print(type(other).__module__, *df, *df.dtypes)",
    )
    as_json = live.pick(
        r="file <- tempfile(); jsonlite::write_json(df, file, na = 'null'); cat(file)",
        python="file = __import__('tempfile').mktemp(); print(file); "
        "df.to_json(file, orient='records', date_format='iso')",
    )
    with live.setting("private_data", "false"):
        real_types = live.type(types).strip()

    reply = workbench.send(from_positron=["df", "other"], **{live.language: types})
    assert "SYNTHETIC" in reply.text and real_types in reply.text

    text = Path(workbench.send(**{live.language: as_json}).text.strip()).read_text()
    assert not MARKER.search(text)
    twin = json.loads(text)

    def column(rows, name):
        return [row[name] for row in rows if row[name] is not None]

    assert len(twin) == len(set(column(twin, "id"))) == len(set(column(twin, "name"))) == len(ROWS)
    assert len(column(twin, "dose")) == len(column(ROWS, "dose"))
    assert sorted(column(twin, "smoker")) == sorted(column(ROWS, "smoker"))
    assert set(column(twin, "ward")) == {"north", "south", "east", "ward_1"}
    assert column(twin, "ward").count("north") == 50 and set(column(twin, "hiv")) == {0, 1}
    ages = [statistics.quantiles(column(rows, "age")) for rows in (twin, ROWS)]
    assert ages[0] == pytest.approx(ages[1], rel=0.05) and min(column(twin, "age")) > 0
    assert statistics.median_low(column(twin, "at")).startswith("2021-03-0")


def test_what_is_no_table_is_refused_and_no_approval_is_needed_for_what_is(live, workbench):
    refused = workbench.send(from_positron=["who"], **{live.language: "who"})
    assert refused.is_error and "Only a table" in refused.text and not MARKER.search(refused.text)

    with live.setting("access", "read-only"):
        counted = workbench.send(from_positron=["df"], sql="SELECT count(*) AS n FROM df")
    assert str(len(ROWS)) in counted.text
