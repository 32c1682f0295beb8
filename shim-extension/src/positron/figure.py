"""A picture of one matplotlib figure of Positron's kernel, found by its plot's comm."""

from __future__ import annotations

import base64
import io
import sys
from typing import Any

LONGEST_SIDE = 1600


def picture(comm_id: str) -> str:
    ipython: Any = sys.modules["IPython"]
    plots = ipython.get_ipython().kernel.plots_service._plots
    [figure] = [plot._render.__self__.figure for plot in plots if plot._comm.comm_id == comm_id]
    png, was_stale = io.BytesIO(), figure.stale
    dpi = min(figure.dpi, LONGEST_SIDE / max(figure.get_size_inches()))
    figure.savefig(png, format="png", dpi=dpi, bbox_inches="tight")
    # Or matplotlib would draw it again after the user's next line.
    figure.stale = was_stale
    return base64.b64encode(png.getvalue()).decode()
