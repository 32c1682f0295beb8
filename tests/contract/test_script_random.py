"""Random sessions, whose scripts must make what the session holds."""

import os
import random

import pytest

from support.script import code_of, printed_by, reasons, script
from support.tools import undo

pytestmark = pytest.mark.only("kernel")

# For others, set SCRIPT_SEEDS=30:60. A kernel's history has room for 30 rounds.
SEEDS = range(*map(int, os.environ.get("SCRIPT_SEEDS", "0:4").split(":")))
NAMES = ["a", "b", "d", "e"]
# In R and in Python. Each leaves X and Y as lists of numbers; N is a number.
STEPS = [
    ("X <- c(N, 1)", "X = [N, 1]"),
    ("X <- Y * N", "X = [v * N for v in Y]"),
    ("X <- c(X[1], Y)", "X = X[:1] + Y"),
    ("X <- Y", "X = Y"),
    ("X <- rev(Y)", "X = Y.copy()"),
    ("X[1] <- N", "X[0] = N"),
    ("X[length(X) + 1] <- sum(Y)", "X.append(sum(Y))"),
    ("X <- sort(X)", "X.sort()"),
    ("for (i in 1:2) X[1] <- X[1] + i", "for i in range(2): X[0] += i"),
    ("if (sum(Y) > N) X <- c(N, N)", "if sum(Y) > N: X = [N, N]"),
    ("box <- new.env(); box$v <- Y", "box = {'v': Y}"),
    ("same <- box; same$v[1] <- N", "same = box; same['v'][0] = N"),
    ("X <- box$v", "X = box['v']"),
    ("bump(box)", "bump(X)"),
    ("k <- N", "k = N"),
    ("X <- scaled(Y)", "X = scaled(Y)"),
    ("count()", "count()"),
    ("set.seed(N)", "random.seed(N)"),
    ("X <- c(Y[1], sample(99, 1))", "X = [Y[0], random.randrange(99)]"),
    ("invisible(runif(1))", "random.shuffle(X)"),
    ("options(digits = N)", "decimal.getcontext().prec = N"),
    ("X <- as.numeric(format(Y / 7))", "X = [float(decimal.Decimal(v) / 7) for v in Y]"),
    ("rm(X); X <- N", "del X; X = [N]"),
]
START = {
    "r": """set.seed(1); options(digits = 7); k <- 2; a <- 1; b <- 2; d <- 3; e <- 4
box <- new.env(); box$v <- 5
scaled <- function(values) values * k
bump <- function(holder) holder$v[1] <- holder$v[1] + 1
count <- function() k <<- k + 1""",
    "python": """import decimal, random
random.seed(1); decimal.getcontext().prec = 7; k = 2; a = [1]; b = [2]; d = [3]; e = [4]
box = {'v': [5]}
def scaled(values): return [v * k for v in values]
def bump(values): values[0] += 1
def count():
    global k
    k += 1""",
}
DEAD_ENDS = [
    ("dead <- X + N", "dead = [v + N for v in X]"),
    ("print(c(dead = X))", "print('dead', X)"),
]
ERRORS = [("X <- Y + stop('boom')", "X = Y + [int('boom')]"), ("X[1] <- boom", "X[0] = boom")]


def line(live, chance, choices):
    r, python = chance.choice(choices)
    words = dict(zip("XY", chance.sample(NAMES, 2), strict=True), N=str(chance.randint(2, 9)))
    return live.pick(r=r, python=python).translate(str.maketrans(words))


def explore(live, chance):
    """The user and an agent in turn."""
    live.user.type(START[live.language])
    kinds = chance.sample([*[STEPS] * 18, *[DEAD_ENDS] * 3, *[ERRORS] * 2, None, None], 25)
    for kind in kinds:
        if kind is None:
            run = live.execute(line(live, chance, STEPS) + "\nundone = 1")
            assert undo(live, run, state=True)["not_restored"] == []
        elif chance.random() < 0.2:
            assert live.execute(line(live, chance, kind))["success"] == (kind is not ERRORS)
        else:
            live.user.type(line(live, chance, kind))
    live.type("'the end'")


def test_the_script_for_a_random_name_makes_it_and_holds_no_dead_end(fresh_live):
    live = fresh_live
    for seed in SEEDS:
        chance = random.Random(seed)
        explore(live, chance)
        name = chance.choice(NAMES)

        result = script(live, name, verify=True)

        assert (result["reproduced"], result["not_reproduced"]) == ([name], []), seed
        # The cut itself was right: the whole history was not needed.
        assert result["script"] == script(live, name)["script"], seed
        assert result["statements"] < result["statements_in_history"]
        assert not [it for it in code_of(result) if "dead" in it or "boom" in it or "undone" in it]
        show = live.pick(
            r=f'cat("is", sprintf("%a", {name}), "\\n")', python=f"print('is', {name})"
        )
        assert printed_by(live, result["script"] + show).endswith(live.type(show)), seed
        live.reset()


def test_what_comes_of_unseeded_randomness_is_not_reproduced(fresh_live):
    live, chance = fresh_live, random.Random(0)
    live.user.type(live.pick(r="steady <- 1", python="import random; steady = 1"))
    live.user.type(live.pick(r="a <- runif(3)", python="a = [random.random()]"))
    for before, name in zip(NAMES, NAMES[1:], strict=False):
        number = chance.randint(2, 9)
        live.type(r=f"{name} <- {before} * {number}", python=f"{name} = {before} * {number}")

    result = script(live, verify=True)

    assert result["reproduced"] == ["steady"]
    assert list(reasons(result)) == NAMES
    assert all("no seed. Set one" in reason for reason in reasons(result).values())
