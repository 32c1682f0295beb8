"""What everyday expressions cost in bytes, beside what the console prints for them."""

import re
import statistics
import tempfile

from support.live import Live
from support.measure import report

START = {
    "r": "library(dplyr); fit <- lm(mpg ~ wt + hp, mtcars); pbc <- as_tibble(survival::pbc)",
    "python": "import numpy as np, pandas as pd, statsmodels.formula.api as smf; "
    "from tqdm import tqdm; rng = np.random.default_rng(1); "
    "df = pd.DataFrame({'x': rng.random(500), 'y': rng.random(500), 'arm': list('abcde') * 100}); "
    "fit = smf.ols('y ~ x + arm', df).fit()",
}
EXPRESSIONS = {
    "r": [
        "summary(fit)",
        "fit",
        "anova(fit)",
        "confint(fit)",
        "head(mtcars)",
        "str(iris)",
        "summary(iris)",
        "pbc",
        "glimpse(pbc)",
        "count(pbc, stage, sex)",
        "table(mtcars$cyl, mtcars$gear)",
        "t.test(mpg ~ am, mtcars)",
        "names(pbc)",
        "write.csv(pbc, tempfile())",
        "local({bar <- txtProgressBar(0, 500, style = 3); "
        "for (n in 1:500) setTxtProgressBar(bar, n); close(bar)})",
    ],
    "python": [
        "print(fit.summary())",
        "fit.params",
        "fit.conf_int()",
        "df",
        "df.head()",
        "df.describe()",
        "df.info()",
        "df.dtypes",
        "df.shape",
        "df.arm.value_counts()",
        "df.groupby('arm').mean()",
        "df.isna().sum()",
        "pd.crosstab(df.arm, df.x > 0.5)",
        "df.x.to_numpy()[:20]",
        "sum(tqdm(range(500), mininterval=0, miniters=1))",
    ],
}


def main():
    for backend in ("positron", "kernel"):
        rows = [row for language in START for row in excesses(backend, language)]
        most, code, _ = max(rows)
        figure = f"{len(rows)} expressions, {backend}: bytes over the console's"
        report(f"{figure}, evaluate's text", f"at most {most} (`{code}`)", "300", most <= 300)
        mean = statistics.mean(execute for _, _, execute in rows)
        report(f"{figure}, execute", f"{mean:.0f} on average", "400", mean <= 400)


def excesses(backend, language):
    with tempfile.TemporaryDirectory() as folder, Live(folder, backend, language) as live:
        live.type(START[language])
        for code in EXPRESSIONS[language]:
            console = len(on_screen(live.type(code)).encode())
            results = live.evaluate(code, returns="text"), live.execute(code)
            assert all(result["success"] and not result["output_truncated"] for result in results)
            evaluate, execute = (len(result.text.encode()) - console for result in results)
            yield evaluate, code, execute


def on_screen(printed):
    """Without colours, and with only the last state of a line that was redrawn."""
    return re.sub(r"\x1b\[[0-9;]*m|[^\n]*\r(?=[^\r\n])", "", printed)


if __name__ == "__main__":
    main()
