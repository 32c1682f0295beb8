"""What a statement reads and writes, from its text alone. A doubt counts as a yes.

The fields are described in `script.rs`.
"""

from __future__ import annotations

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from . import known_calls as known

STREAMS = ("random", "numpy", "other")
LONGEST_PATH = 500
# What is done when a function is called, if its body does it.
OUTWARD = (
    "reads draws surely_draws seeds reads_files writes_files texts hints packages "
    "is_setting plots reads_anything binds_anything"
).split()
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Vocabulary:
    """The names that the whole history defines."""

    def __init__(self, trees: Iterable[ast.AST]) -> None:
        self.imported: dict[str, str] = {}
        self.own: set[str] = set()
        self.methods: set[str] = set()
        for node in (node for tree in trees for node in ast.walk(tree)):
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                self.imported.update(_imports(node))
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self.own.add(node.id)
            elif isinstance(node, DEFINITIONS):
                self.own.add(node.name)
            if isinstance(node, ast.ClassDef):
                self.methods |= {it.name for it in node.body if isinstance(it, DEFINITIONS)}

    def is_of_library(self, node: ast.AST) -> bool:
        while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
            node = node.func if isinstance(node, ast.Call) else node.value
        return bool(self.path_of(node))

    def path_of(self, node: ast.AST) -> list[str]:
        """Such as `numpy`, `random`, `seed`; empty unless it starts at an import."""
        if isinstance(node, ast.Attribute):
            start = self.path_of(node.value)
            return start and [*start, node.attr]
        imported = self.imported.get(node.id) if isinstance(node, ast.Name) else None
        return imported.split(".") if imported else []


def effects_of(statement: ast.stmt, vocabulary: Vocabulary) -> dict[str, Any]:
    walk = _Walk(vocabulary, set())
    walk.visit(statement)
    walk.found["binds"] = walk.bound
    walk.found["may_bind"] -= walk.bound
    return {**_plain(walk.found), "later": _plain(walk.later)}


def _plain(found: dict[str, set[Any]]) -> dict[str, Any]:
    return {key: True if True in items else sorted(items) for key, items in found.items() if items}


def _imports(node: ast.Import | ast.ImportFrom) -> dict[str, str]:
    if isinstance(node, ast.ImportFrom):
        return {it.asname or it.name: f"{node.module or ''}.{it.name}" for it in node.names}
    tops = [(it, it.name.split(".")[0]) for it in node.names]
    return {it.asname or top: it.name if it.asname else top for it, top in tops}


def _names_in(*nodes: ast.AST) -> set[str]:
    return {it.id for node in nodes for it in ast.walk(node) if isinstance(it, ast.Name)}


def _paths_in(nodes: Iterable[ast.AST]) -> set[str]:
    """The texts and variables that may name a file."""
    parts = [part for node in nodes for part in ast.walk(node)]
    texts = [it.value for it in parts if isinstance(it, ast.Constant) and type(it.value) is str]
    return {re.split(r"[/\\]", text)[-1] for text in texts if len(text) > 2} | _names_in(*parts)


class _Walk(ast.NodeVisitor):
    """Visits in the order of evaluation, so that a name that was just bound is not read."""

    def __init__(self, vocabulary: Vocabulary, bound: set[str]) -> None:
        self.vocabulary, self.bound = vocabulary, bound
        # A flag is a set that holds True.
        self.found: dict[str, set[Any]] = defaultdict(set)
        self.later: dict[str, set[Any]] = defaultdict(set)
        self.outer: set[str] = set()
        # The names that were bound to what another name may also reach.
        self.aliases: set[str] = set()

    def flag(self, *flags: str) -> None:
        for flag in flags:
            self.found[flag].add(True)

    def block(self, nodes: Iterable[ast.AST | None]) -> None:
        for node in filter(None, nodes):
            self.visit(node)

    def branch(self, nodes: Iterable[ast.AST | None]) -> set[str]:
        """Code that may not run. Gives what is bound if it does."""
        before = set(self.bound)
        self.block(nodes)
        after, self.bound = self.bound, before
        return after

    def bind(self, name: str) -> None:
        self.bound.add(name)
        self.found["may_bind"].add(name)

    def origin(self, node: ast.AST) -> tuple[set[str], set[str]]:
        """The names whose objects a value may be or hold, and those that it is a copy of."""
        if isinstance(node, ast.Name):
            return {node.id} - self.vocabulary.imported.keys(), set()
        if isinstance(node, (ast.Compare, ast.JoinedStr, ast.Lambda)):
            return set(), set()
        parts: list[ast.AST] = list(ast.iter_child_nodes(node))
        is_copy = isinstance(node, (ast.BinOp, ast.UnaryOp))
        if isinstance(node, ast.Subscript):
            parts = [node.value]
        elif isinstance(node, ast.Call):
            name, is_method = self.callee(node)
            if name in (known.MEASURING_METHODS if is_method else known.MEASURING_FUNCTIONS):
                return set(), set()
            is_copy = name in (known.COPYING_METHODS if is_method else known.COPYING_FUNCTIONS)
            is_copy &= all(it.arg != "copy" for it in node.keywords)
            parts = parts[1:] if isinstance(node.func, ast.Name) else parts
        origins = [self.origin(part) for part in parts]
        shares, copies = ({name for it in origins for name in it[at]} for at in (0, 1))
        if is_copy and not any(isinstance(it, (ast.List, ast.Tuple, ast.Dict)) for it in parts):
            return set(), shares | copies
        return shares, copies

    def callee(self, call: ast.Call) -> tuple[str, bool]:
        """Its name, which is empty if it is the user's own, and whether it is a method."""
        if path := self.vocabulary.path_of(call.func):
            return path[-1], False
        if isinstance(call.func, ast.Attribute):
            return "" if call.func.attr in self.vocabulary.methods else call.func.attr, True
        name = getattr(call.func, "id", "")
        return "" if name in self.vocabulary.own else name, False

    def keep(self, value: ast.AST) -> bool:
        """Notes that `value` is stored. Tells whether another name may reach it."""
        shares, copies = self.origin(value)
        self.found["shares"] |= shares
        self.found["copies"] |= copies
        if not isinstance(value, (ast.Constant, ast.Lambda)):
            self.flag("is_reference")
        return bool(shares or copies)

    def change(self, node: ast.AST, is_shallow: bool = False) -> None:
        if is_shallow and isinstance(node, ast.Name):
            self.found["edits"].add(node.id)
        else:
            self.found["changes"].update(self.origin(node)[0])

    def assign(self, targets: Iterable[ast.AST], value: ast.AST) -> None:
        if self.keep(value):
            self.aliases |= _names_in(*targets)
        self.block(targets)

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Store):
            self.bind(node.id)
        elif known.LAST_VALUE.fullmatch(node.id) and node.id not in self.vocabulary.own:
            self.found["hints"].add("last_value")
        elif node.id not in self.bound:
            self.found["reads"].add(node.id)

    def visit_Constant(self, node: ast.Constant) -> None:
        if not isinstance(node.value, str):
            return
        if re.match(r"(https?|s3|gs|ftp|postgres\w*|mysql)\b.*://", node.value):
            self.found["hints"].add("network")
        elif 0 < len(node.value) <= LONGEST_PATH:
            self.found["texts"].add(node.value)
        # A query, a formula or SQL can name a variable.
        if re.search(r"[ @~]", node.value):
            self.found["reads"] |= set(re.findall(r"\w+", node.value)) & self.vocabulary.own

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> None:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            return
        if self.vocabulary.is_of_library(node.value):
            self.flag("is_setting")
        owner = node.value
        if isinstance(owner, ast.Attribute) and owner.attr in ("loc", "iloc", "at", "iat"):
            owner = owner.value
        self.change(owner, True)
        # A class is no object of ours to follow.
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            self.found["may_bind"] |= {node.value.id} - self.bound

    visit_Subscript = visit_Attribute

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        self.assign(node.targets, node.value)
        if self.is_iterator(node.value):
            self.flag("is_iterator")

    def is_iterator(self, node: ast.AST) -> bool:
        if not isinstance(node, ast.Call):
            return isinstance(node, ast.GeneratorExp)
        (name, is_method), path = self.callee(node), self.vocabulary.path_of(node.func)
        is_listed = not is_method and (path or [name])[0] in known.ITERATORS
        is_listed |= name == "defaultdict"
        return is_listed or "iter" in name or any(it.arg == "chunksize" for it in node.keywords)

    def visit_AnnAssign(self, node: ast.AnnAssign | ast.NamedExpr) -> None:
        self.block([getattr(node, "annotation", None), node.value])
        if node.value:
            self.assign([node.target], node.value)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> None:
        before = set(self.bound)
        self.visit_AnnAssign(node)
        self.bound = before

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.found["reads"] |= _names_in(node.target) - self.bound
        self.visit(node.value)
        self.keep(node.value)
        self.change(node.target, True)
        self.branch([node.target])

    def visit_Delete(self, node: ast.Delete) -> None:
        self.generic_visit(node)
        self.found["removes"] |= {it.id for it in node.targets if isinstance(it, ast.Name)}

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        for name, path in _imports(node).items():
            package = path.split(".")[0]
            self.found["packages"].add(package)
            if package not in known.PLAIN_MODULES or path.startswith("sklearn.experimental"):
                self.flag("is_setting")
            if name == "*":
                self.flag("is_setting", "binds_anything")
                continue
            self.found["imports"].add(name)
            self.bind(name)
        # `import a.b` adds to what an earlier import gave.
        self.bound -= {it.name.split(".")[0] for it in node.names if "." in it.name}

    visit_ImportFrom = visit_Import

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> None:
        self.outer.update(node.names)

    visit_Nonlocal = visit_Global

    def visit_If(self, node: ast.If) -> None:
        self.visit(node.test)
        self.bound = self.branch(node.body) & self.branch(node.orelse)

    def visit_For(self, node: ast.For | ast.AsyncFor) -> None:
        self.visit(node.iter)
        before = set(self.bound)
        self.assign([node.target], node.iter)
        self.block([*node.body, *node.orelse])
        self.bound = before

    visit_AsyncFor = visit_For

    def maybe(self, node: ast.AST) -> None:
        self.branch(ast.iter_child_nodes(node))

    visit_While = visit_match_case = maybe

    def visit_Try(self, node: Any) -> None:
        for part in (node.body + node.orelse, *([it] for it in node.handlers), node.finalbody):
            self.branch(part)

    visit_TryStar = visit_Try

    def visit_Match(self, node: Any) -> None:
        self.keep(node.subject)
        self.generic_visit(node)
        for part in ast.walk(node):
            if type(part).__name__ in ("MatchAs", "MatchStar", "MatchMapping"):
                name = getattr(part, "name", None) or getattr(part, "rest", None)
                self.found["may_bind"] |= {name} - {None}

    def visit_withitem(self, node: ast.withitem) -> None:
        self.visit(node.context_expr)
        if node.optional_vars:
            self.assign([node.optional_vars], node.context_expr)

    def visit_ListComp(self, node: Any) -> None:
        before, targets = set(self.bound), _names_in(*(it.target for it in node.generators))
        for loop in node.generators:
            self.visit(loop.iter)
            self.bound |= _names_in(loop.target)
            self.block(loop.ifs)
        self.block(getattr(node, part, None) for part in ("elt", "key", "value"))
        self.bound = before
        if targets & (self.found["edits"] | self.found["changes"]):
            for loop in node.generators:
                self.change(loop.iter)

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self.block([*node.decorator_list, node.args, node.returns])
        defaults = filter(None, [*node.args.defaults, *node.args.kw_defaults])
        for default in defaults:
            self.keep(default)
        # A decorator may register the function somewhere.
        for decorator in node.decorator_list:
            if isinstance(decorator, (ast.Attribute, ast.Call)):
                self.change(decorator)
        self.defer(node.args, node.body)
        self.bind(node.name)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Lambda(self, node: ast.Lambda, is_kept: bool = True) -> None:
        self.visit(node.args)
        self.defer(node.args, [node.body], self.later if is_kept else self.found)

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self.block([*node.decorator_list, *node.bases, *node.keywords])
        before, may_bind = set(self.bound), set(self.found["may_bind"])
        self.block(node.body)
        self.bound, self.found["may_bind"] = before, may_bind
        self.found["shares"] |= _names_in(*node.bases)
        # Else each instance that is made would count as a change of the class.
        self.found["is_reference"].clear()
        self.later["makes_code"].add(True)
        self.bind(node.name)

    def defer(self, arguments: ast.arguments, body: list[Any], into: Any = None) -> None:
        """Notes what a function does outside itself when it is called."""
        into = self.later if into is None else into
        parameters = {it.arg for it in ast.walk(arguments) if isinstance(it, ast.arg)}
        inner = _Walk(self.vocabulary, set(parameters))
        inner.block(body)
        parts = [part for node in body for part in ast.walk(node)]
        stored = [it for it in parts if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)]
        local = (parameters | inner.bound | _names_in(*stored)) - inner.outer
        for found in (inner.found, inner.later):
            for key in OUTWARD:
                into[key] |= found[key] - local if key == "reads" else found[key]
            changed = found["edits"] | found["changes"]
            into["changes"] |= changed - local
            into["shares"] |= (found["shares"] | found["copies"]) - local
            if changed & (parameters - {"self"} | inner.aliases) or found["changes_arguments"]:
                into["changes_arguments"].add(True)
            into["may_bind"] |= found["may_bind"] - local
        if any(inner.later.values()):
            into["makes_code"].add(True)
        given = [it.value for it in parts if isinstance(it, ast.Return) and it.value]
        yields = any(isinstance(it, (ast.Yield, ast.YieldFrom)) for it in parts)
        if yields or any(map(self.is_iterator, given)):
            into["is_iterator"].add(True)
            into["makes_code"].add(True)

    def visit_Return(self, node: ast.Return) -> None:
        if node.value:
            self.visit(node.value)
            self.keep(node.value)

    def visit_Expr(self, node: ast.Expr) -> None:
        if isinstance(node.value, ast.Call):
            self.visit_Call(node.value, is_discarded=True)
        else:
            self.visit(node.value)

    def visit_Call(self, node: ast.Call, is_discarded: bool = False) -> None:
        (name, is_method), path = self.callee(node), self.vocabulary.path_of(node.func)
        arguments = [*node.args, *(it.value for it in node.keywords)]
        self.visit(node.func)
        for argument in arguments:
            if isinstance(argument, ast.Lambda):
                self.visit_Lambda(argument, is_kept=False)
            if not isinstance(argument, ast.Lambda) or name not in known.APPLYING:
                self.visit(argument)
        self.note_files(node, name, arguments)
        self.note_plotting(node, name, path)
        for keyword in node.keywords:
            if keyword.arg in ("out", *known.SEED_ARGUMENTS):
                self.change(keyword.value)
        if is_method:
            is_known = self.call_method(node, name, arguments)
        elif path:
            is_known = self.call_import(path, arguments, is_discarded)
        elif name:
            is_known = self.call_builtin(name, arguments, is_discarded)
        else:
            # What it does was noted where it was defined.
            self.change(node.func)
            for argument in arguments if getattr(node.func, "id", "") in self.bound else ():
                self.change(argument)
            is_known = True
        self.note_chance(node, name, path, is_known)

    def call_method(self, node: Any, name: str, arguments: list[ast.expr]) -> bool:
        owner = node.func.value
        in_place = any(it.arg == "inplace" for it in node.keywords)
        if name in known.EDITING_METHODS or in_place:
            if self.vocabulary.is_of_library(owner):
                self.flag("is_setting")
            self.change(owner, True)
            for argument in arguments:
                self.keep(argument)
            return True
        looking = (known.MEASURING_METHODS, known.COPYING_METHODS, known.LOOKING_METHODS)
        if any(name in names for names in (*looking, known.FILE_WRITERS - {"save", "dump"})):
            return True
        self.change(owner)
        for argument in arguments:
            self.keep(argument)
            if not name:
                self.change(argument)
        return not name

    def call_import(self, path: list[str], arguments: list[ast.expr], is_discarded: bool) -> bool:
        package, name = path[0], path[-1]
        is_plain = package in known.PLAIN_MODULES
        if package in known.NETWORK_MODULES:
            self.found["hints"].add("network")
        if package in known.DRAWING_MODULES or is_plain and name in known.SHOWING:
            return True
        is_random = "random" in path
        is_for_effect = is_discarded and name not in known.FILE_WRITERS
        if is_for_effect and not is_random and name not in known.SEEDING:
            # Such a call of numpy's shows a value, or changes an array that it is given.
            if package not in ("numpy", "math") or name.startswith("set"):
                self.flag("is_setting")
        if not is_plain or is_for_effect or name in known.CHANGING_FUNCTIONS:
            for argument in arguments:
                self.change(argument)
        return is_plain and package not in ("scipy", "sklearn", "statsmodels")

    def call_builtin(self, name: str, arguments: list[ast.expr], is_discarded: bool) -> bool:
        if name in known.READS_ANYTHING and not (name == "vars" and arguments):
            self.flag("reads_anything")
            if name != "eval":
                self.flag("is_setting", "binds_anything")
            return False
        is_builtin = hasattr(builtins, name) or name in known.SHOWING
        if is_builtin and name not in ("setattr", "delattr"):
            return True
        for argument in arguments:
            self.change(argument)
            self.keep(argument)
        if is_discarded and not is_builtin:
            self.flag("is_setting")
        return is_builtin

    def note_plotting(self, node: ast.Call, name: str, path: list[str]) -> None:
        methods = {it.attr for it in ast.walk(node.func) if isinstance(it, ast.Attribute)}
        is_of_library = bool(path) and path[0] in known.PLOTTING_MODULES
        has_axes = any(it.arg == "ax" for it in node.keywords)
        if name != "savefig" and (is_of_library or has_axes or methods & known.PLOTTING_METHODS):
            self.flag("plots")

    def note_chance(self, node: ast.Call, name: str, path: list[str], is_known: bool) -> None:
        has_seed = any(it.arg in known.SEED_ARGUMENTS for it in node.keywords)
        stream = path[0] if path and path[0] in STREAMS else "other"
        if path and name in known.SEEDING | known.GENERATORS:
            if not node.args and not node.keywords:
                self.found["hints"].add("unseeded")
            if name in known.SEEDING:
                self.found["seeds"].add(stream)
        elif name in known.UNSEEDABLE:
            self.found["hints"].add("unseeded")
        elif path and name in known.CLOCK:
            self.found["hints"].add("clock")
        elif "random" in path or name in known.DRAWING_METHODS and not has_seed:
            stream = stream if "random" in path else "numpy"
            self.found["draws"].add(stream)
            self.found["surely_draws"].add(stream)
        elif not is_known and not has_seed:
            self.found["draws"].update(STREAMS)

    def note_files(self, node: ast.Call, name: str, arguments: list[ast.expr]) -> None:
        modes = [it.value for it in arguments if isinstance(it, ast.Constant)]
        opens_to_write = name == "open" and any(re.fullmatch("[wax]b?", str(it)) for it in modes)
        is_reader = name in known.FILE_READERS or name.startswith(("read", "scan_"))
        if name in known.FILE_WRITERS or opens_to_write or is_reader:
            is_on_path = name.endswith(("_text", "_bytes")) or name in ("mkdir", "open", "exists")
            paths = _paths_in([*arguments, node.func] if is_on_path else arguments)
            paths -= {*self.vocabulary.imported, *dir(builtins)}
            is_writer = opens_to_write or not is_reader
            self.found["writes_files" if is_writer else "reads_files"] |= paths
