"""A formatted table and a chart in each language, and a look at their pictures."""

import io
import itertools

import pytest
from PIL import Image

SALES = {"East": 1200, "North": 300, "West": 600}
RED, BLUE = (255, 0, 0), (0, 0, 255)
_R = "data.frame(region = c('East', 'North', 'West'), sales = c(1200, 300, 600))"
_PYTHON = f"pandas.DataFrame({list(SALES.items())}, columns=['region', 'sales'])"

GT = {
    "r": f"gt::gt({_R}) |> gt::tab_header('Sales & <costs>') |> gt::fmt_integer(sales) |> "
    "gt::tab_options(heading.background.color = '#0000ff')",
    "python": f"import great_tables, pandas; great_tables.GT({_PYTHON})"
    ".tab_header('Sales & <costs>').fmt_integer('sales')"
    ".tab_options(heading_background_color='#0000ff')",
}
PLOTLY = {
    "r": f"plotly::plot_ly({_R}, x = ~region, y = ~sales, type = 'bar', "
    "marker = list(color = '#ff0000')) |> plotly::layout(title = 'By region')",
    "python": f"import pandas, plotly.express; plotly.express.bar({_PYTHON}, x='region', "
    "y='sales', title='By region', color_discrete_sequence=['#ff0000'])",
}


def picture(image):
    return Image.open(io.BytesIO(image)).convert("RGB")


def pixels_of(colour, image):
    return {found: count for count, found in picture(image).getcolors(1 << 24)}.get(colour, 0)


def bar_heights(image):
    """Of the red bars from left to right, as shares of the first."""
    drawn = picture(image)
    pixels = drawn.load()
    columns = [sum(pixels[x, y] == RED for y in range(drawn.height)) for x in range(drawn.width)]
    bars = [max(heights) for is_bar, heights in itertools.groupby(columns, bool) if is_bar]
    return [pytest.approx(height / bars[0], abs=0.04) for height in bars]
