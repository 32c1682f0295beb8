"""Runs the examples in a page of the docs, and checks what they show.

An `r` block is typed by the user, and `#>` marks what it prints. A `text` block that starts with a
tool's name is a call, followed by a part of its result. `…` ends a text that is shown in part.
"""

import json
import re
from dataclasses import dataclass

from support import ROOT

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@dataclass
class Example:
    tool: str
    arguments: dict
    shown: dict


def blocks(page):
    """Each block in order: an Example, or its language and text."""
    for language, text in BLOCK.findall((ROOT / page).read_text()):
        if language == "text" and text.startswith("positron_"):
            call, shown = text.split("\n", 1)
            tool, arguments = call.split(" ", 1)
            yield Example(tool, json.loads(arguments), json.loads(shown))
        else:
            yield language, text


def as_shown(real, shown):
    """The part of `real` that `shown` covers, so that the two can be compared."""
    if isinstance(shown, dict) and isinstance(real, dict):
        return {key: as_shown(real[key], shown[key]) for key in shown if key in real}
    if isinstance(shown, list) and isinstance(real, list):
        if shown[-1:] == ["…"]:
            return [*map(as_shown, real, shown[:-1]), "…"]
        return [*map(as_shown, real, shown), *real[len(shown) :]]
    is_cut = isinstance(shown, str) and isinstance(real, str) and shown.endswith("…")
    return shown if is_cut and real.startswith(shown[:-1]) else real


class Reader:
    """Follows a page in a live R session."""

    def __init__(self, live):
        self.live = live
        self.latest = {}

    def type(self, text):
        lines = text.splitlines()
        printed = "".join(self.live.type(line) for line in lines if not line.startswith("#>"))
        for line in lines:
            assert not line.startswith("#>") or line[3:] in printed

    def arguments(self, example):
        """An id that is shown as `…` is the one that the latest result gave."""
        given = example.arguments.items()
        return {key: self.latest[key] if value == "…" else value for key, value in given}

    def check(self, example, result):
        assert as_shown(result.body, example.shown) == example.shown, result
        self.latest.update(result.body)

    def call(self, example):
        result = self.live.call(example.tool, **self.arguments(example))
        self.check(example, result)
        return result
