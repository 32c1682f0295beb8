"""positron_table_summary with `brief`."""

import pytest

pytestmark = pytest.mark.only("kernel", "positron")


def test_a_brief_summary_is_no_larger_than_the_consoles(live):
    live.type(
        r="wide <- as.data.frame(outer(1:569, 1:31, function(i, j) exp(sin(i * j)) * j))",
        python="import numpy as np, pandas as pd; j = np.arange(1, 32); wide = pd.DataFrame("
        "np.exp(np.sin(np.outer(range(1, 570), j))) * j, columns=[f'V{n}' for n in j])",
    )
    console = live.type(r="summary(wide)", python="print(wide.describe().to_string())")
    result = live.call("positron_table_summary", names=["wide"], brief=True)
    [table] = result["tables"]
    assert len(table["columns"]) == 31 and len(result.text) <= len(console)
    last = dict(zip(result["fields"], table["columns"][-1], strict=True))
    expected = live.evaluate(
        r="with(wide, c(min(V31), median(V31), mean(V31), max(V31)))",
        python="wide.V31.agg(['min', 'median', 'mean', 'max']).tolist()",
    )["result"]
    figures = [last[field] for field in ("min", "median", "mean", "max")]
    assert (last["column"], last["missing"]) == ("V31", 0)
    assert figures == pytest.approx(expected, rel=1e-3)


def test_a_brief_row_counts_text_and_keeps_whole_parts(live):
    live.type(
        r='t <- data.frame(s = c("a", "b", "b", NA), n = c(1234567.25, 0, 0, 0))',
        python="import pandas as pd; "
        "t = pd.DataFrame({'s': ['a', 'b', 'b', None], 'n': [1234567.25, 0, 0, 0]})",
    )
    [table] = live.call("positron_table_summary", names=["t"], brief=True)["tables"]
    text, number = table["columns"]
    assert text[2:] == [1, 2, {"commonest": [["b", 2], ["a", 1]]}]
    assert number[2:] == [0, 2, 0, 0, 308642, 1234567]
