"""The names that a run's code mentions, itself or through the user's functions."""

from __future__ import annotations

import ast
import re
import types
from typing import Any

WORD = re.compile(r"[^\W\d]\w*")
# With these, code can get at a variable without naming it.
INDIRECT = frozenset("globals locals vars exec eval get_ipython __main__ runpy".split())
MAGIC = re.compile(r"^\s*%", re.MULTILINE)
LONGEST_PARSED = 100_000


class Reach:
    def __init__(self, code: str) -> None:
        # Every word counts a little: a name may be in a string, as in `df.query("@limit")`.
        self.words = dict.fromkeys(WORD.findall(code))
        self.only_imports = False
        try:
            if len(code) > LONGEST_PARSED:
                raise ValueError
            tree = ast.parse(code)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            self.names = dict(self.words)
            self.is_indirect = bool(MAGIC.search(code)) or not INDIRECT.isdisjoint(self.words)
            return
        self.names = {node.id: None for node in ast.walk(tree) if isinstance(node, ast.Name)}
        self.is_indirect = not INDIRECT.isdisjoint(self.names) or "__main__" in self.words
        self.only_imports = all(
            isinstance(each, (ast.Import, ast.ImportFrom)) for each in tree.body
        )

    def follow(self, value: Any) -> list[str]:
        """If it is a function of the user's, adds the names that it mentions, and gives them."""
        if type(value) is not types.FunctionType or value.__globals__.get("__name__") != "__main__":
            return []
        found: list[str] = []
        waiting = [value.__code__]
        while waiting:
            code = waiting.pop()
            found += code.co_names
            waiting += (each for each in code.co_consts if type(each) is types.CodeType)
            texts = (each for each in code.co_consts if type(each) is str)
            self.words.update(dict.fromkeys(texts))
        self.names.update(dict.fromkeys(found))
        self.words.update(dict.fromkeys(found))
        self.is_indirect = self.is_indirect or not INDIRECT.isdisjoint(found)
        return found
