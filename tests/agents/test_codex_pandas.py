"""What the real Codex CLI shows its model of a frame with decimals, zones and categories."""

import datetime
import random
import statistics
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from support.codex import Codex, tool_call

TIERS = ["bronze", "silver", "gold", "platinum"]
ZONE = ZoneInfo("Europe/Oslo")


@pytest.mark.only("positron", "python")
def test_the_model_is_shown_the_levels_and_plain_pythons_figures(live):
    chance = random.Random(1)
    # The clocks go forward within these two days.
    start = datetime.datetime(2024, 3, 30, tzinfo=ZONE).timestamp()
    orders = [
        (
            Decimal(90071992547409921 + chance.randrange(3)),
            chance.choice(TIERS[:3]),
            Decimal(chance.randrange(1, 100_000)) / 100,
            datetime.datetime.fromtimestamp(start + 60 * chance.randrange(48 * 60), ZONE),
        )
        for _ in range(200)
    ]
    csv = live.app.folder / "orders.csv"
    csv.write_text("".join(",".join(map(str, order)) + "\n" for order in orders))
    live.type(
        f"import decimal, pandas as pd; df = pd.read_csv({str(csv)!r}, "
        "names=['account', 'tier', 'paid', 'at'], "
        "converters=dict.fromkeys(['account', 'paid'], decimal.Decimal), "
        f"dtype={{'tier': pd.CategoricalDtype({TIERS}, ordered=True)}}); "
        f"df['at'] = pd.to_datetime(df['at'], utc=True).dt.tz_convert('{ZONE}')"
    )
    codex = Codex(live.app)
    codex.add_server(live.app.endpoint)

    summary, by_tier, by_account = codex.run(
        [
            tool_call("positron_table_summary", names=["df"]),
            tool_call(
                "positron_table_query",
                name="df",
                filters=[{"column": "at", "op": "ge", "value": "2024-03-31T03:00:00"}],
                group_by=["tier"],
                aggregates=[{"column": "paid", "fn": "sum"}, {"column": "at", "fn": "min"}],
            ),
            tool_call(
                "positron_table_query",
                name="df",
                group_by=["account"],
                aggregates=[{"fn": "count"}],
            ),
        ]
    ).shown

    accounts, _, payments, _ = zip(*orders, strict=True)
    [table] = summary.body["tables"]
    _, tier, _, at = table["column_schemas"]
    assert (tier["levels"], tier["ordered"], at["timezone"]) == (TIERS, True, str(ZONE))
    figures = table["column_profiles"][2]["summary_stats"]["number_stats"]
    assert Decimal(figures["mean"]) == statistics.mean(payments)
    assert Decimal(figures["median"]) == statistics.median(payments)
    assert float(figures["stdev"]) == pytest.approx(float(statistics.stdev(payments)))

    summer = datetime.datetime(2024, 3, 31, 3, tzinfo=ZONE)
    late = [
        [each for each in orders if each[1] == tier and each[3] >= summer] for tier in TIERS[:3]
    ]
    assert [(tier, Decimal(str(paid)), at) for tier, paid, at in by_tier.body["rows"]] == [
        (group[0][1], sum(each[2] for each in group), min(each[3] for each in group).isoformat())
        for group in late
    ]
    assert by_account.body["rows"] == [[str(a), accounts.count(a)] for a in sorted(set(accounts))]
