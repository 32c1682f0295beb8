"""What the real Codex CLI shows its model of an SPSS file."""

import json
import subprocess

import pytest

from support.codex import Codex, tool_call

WRITE = """
set.seed(7)
trust <- haven::labelled_spss(
  sample(c(1:5, 98, 99), 400, TRUE), c(None = 1, Full = 5, Unsure = 98, Refused = 99),
  na_range = c(98, 99), label = "Trust in parliament"
)
region <- haven::labelled(sample(c(1, 2), 400, TRUE), c(North = 1, South = 2), label = "Region")
haven::write_sav(data.frame(trust, region), commandArgs(TRUE))
survey <- haven::read_sav(commandArgs(TRUE))
cat(jsonlite::toJSON(digits = NA, auto_unbox = TRUE, list(
  missing = sum(is.na(survey$trust)),
  mean = mean(survey$trust, na.rm = TRUE),
  south = mean(survey$trust[haven::as_factor(survey$region) == "South"], na.rm = TRUE)
)))
"""


@pytest.mark.only("positron", "r")
def test_the_model_is_shown_labels_and_the_figures_of_plain_r(live, tmp_path):
    script, file = tmp_path / "write.R", tmp_path / "survey.sav"
    script.write_text(WRITE)
    plain = json.loads(subprocess.check_output(["Rscript", script, file]))
    live.type(f'survey <- haven::read_sav("{file}", user_na = TRUE)')
    codex = Codex(live.app)
    codex.add_server(live.app.endpoint)

    summary, south = codex.run(
        [
            tool_call("positron_table_summary", names=["survey"]),
            tool_call(
                "positron_table_query",
                name="survey",
                filters=[{"column": "region", "op": "eq", "value": "South"}],
                group_by=["region"],
                aggregates=[{"column": "trust", "fn": "mean"}],
            ),
        ]
    ).shown

    [table] = summary.body["tables"]
    schema, profile = table["column_schemas"][0], table["column_profiles"][0]
    assert schema["label"] == "Trust in parliament"
    assert schema["value_labels"] == {"1": "None", "5": "Full", "98": "Unsure", "99": "Refused"}
    assert (schema["missing_range"], profile["missing"]) == ([98, 99], plain["missing"])
    assert float(profile["summary_stats"]["number_stats"]["mean"]) == pytest.approx(plain["mean"])
    assert south.body["column_details"]["region"]["value_labels"]["2"] == "South"
    assert south.body["rows"] == [[2, pytest.approx(plain["south"])]]
