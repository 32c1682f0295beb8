"""What is known of calls by their names. A call that is not here may do anything."""

from __future__ import annotations

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Importing one changes no other, and their functions leave their arguments as they are.
PLAIN_MODULES = _words("""
    abc altair array base64 bisect calendar collections copy csv dataclasses datetime decimal
    duckdb enum fractions functools glob gzip hashlib heapq io IPython itertools json math
    matplotlib numpy operator os pandas pathlib pickle plotly plotnine polars pprint pyarrow random
    re scipy seaborn shutil sklearn sqlite3 statistics statsmodels string sys tempfile textwrap
    time typing uuid warnings zipfile
""")
DRAWING_MODULES = _words("altair IPython matplotlib plotly plotnine pprint seaborn")
# These draw on the current figure, which no variable need name.
PLOTTING_MODULES = _words("matplotlib seaborn")
PLOTTING_METHODS = _words("boxplot hist plot")
# IPython's names for what cells gave.
LAST_VALUE = re.compile(r"_{1,3}|_\d+|Out")
# These change their arguments, and give a value too.
CHANGING_FUNCTIONS = _words("heappop heappushpop heapreplace")

# Their result is a new object, though it may hold the same items.
COPYING_FUNCTIONS = _words("copy dict frozenset list set sorted tuple array")
# Their result holds nothing of their arguments.
MEASURING_FUNCTIONS = _words("""
    abs all any ascii bin bool callable chr complex deepcopy divmod float format hasattr hash hex
    id int isinstance issubclass len oct ord pow range repr round str
""")
# Called for what they show.
SHOWING = _words("breakpoint display exit help print quit sleep _exit abort kill")
READS_ANYTHING = _words("eval exec get_ipython globals locals vars")
# Reading what these functions and modules give uses it up.
ITERATORS = _words("csv enumerate filter gzip io iter itertools map open reversed zip")
# They call a function now, and do not keep it.
APPLYING = _words("agg aggregate apply assign max min reduce sort sorted transform")

MEASURING_METHODS = _words("""
    all any argmax argmin argsort corr count cov decode describe dot duplicated encode endswith
    exists find format idxmax idxmin index info isin isna isnull lower mean median notna notnull
    nunique predict predict_proba prod quantile score split splitlines startswith std strftime strip
    summary upper value_counts var
""")
COPYING_METHODS = _words("""
    abs assign clip copy cumsum diff difference drop drop_duplicates dropna fillna flatten
    intersection join melt merge nlargest nsmallest pivot pivot_table query rank rename replace
    reset_index round set_index shift sort_index sort_values sum to_dict to_list tolist union unique
    with_columns
""")
LOOKING_METHODS = _words("""
    agg aggregate apply astype collect filter get group_by groupby head hist items keys map max min
    plot ravel reshape rolling sample select show squeeze tail to_frame to_numpy to_pandas transform
    transpose values
""")
# They change the object itself, and not what it holds.
EDITING_METHODS = _words("""
    add append appendleft clear discard extend insert pop popitem remove reverse setdefault sort
    update
""")

SEEDING = _words("manual_seed seed set_seed set_state setstate")
SEED_ARGUMENTS = _words("random_state rng seed")
# Without a seed, each is a new random stream.
GENERATORS = _words("default_rng Random RandomState SeedSequence")
DRAWING_METHODS = _words("rvs sample")
UNSEEDABLE = _words("SystemRandom token_bytes token_hex urandom uuid1 uuid4")
CLOCK = _words("monotonic now perf_counter time time_ns today utcnow")
NETWORK_MODULES = _words("aiohttp boto3 ftplib http httpx psycopg psycopg2 requests socket urllib")

FILE_WRITERS = _words("""
    copyfile dump makedirs mkdir save savetxt savez to_csv to_excel to_feather to_json to_parquet
    to_pickle write_bytes write_csv write_parquet write_text
""")
FILE_READERS = _words("connect exists genfromtxt glob listdir load loadtxt open")
