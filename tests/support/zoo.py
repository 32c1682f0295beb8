"""Objects of many classes, ways to change each in place, and a cluttered session to put them in.

`{x}` is the variable's name and `{n}` a number.
"""

PYTHON_SETUP = """
import collections, dataclasses, random, types
import numpy as np, pandas as pd, polars as pl, xarray as xr
import matplotlib.figure, plotly.graph_objects as go, statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import interpolate, sparse, stats
from sklearn import (cluster, compose, decomposition, ensemble, feature_extraction, impute,
    linear_model, model_selection, naive_bayes, neighbors, pipeline, preprocessing,
    svm, tree, utils)
def inputs(seed=0): return np.random.default_rng(seed).random((40, 3))
def labels(): return np.arange(40) % 2
def frame(): return pd.DataFrame(inputs(), columns=list('abc')).assign(g=list('pq') * 20)
class Sales(pd.DataFrame):
    _metadata = ['unit']
@dataclasses.dataclass
class Settings:
    __slots__ = ('rate', 'tags')
    rate: float
    tags: list
"""

_REFIT = ["{x}.fit(inputs({n})[:20], labels()[:20])"]
_ESTIMATORS = {
    "linear_model.LinearRegression()": "fit_intercept=False",
    "linear_model.LogisticRegression()": "C={n}",
    "linear_model.SGDClassifier(random_state=1)": "alpha={n}",
    "tree.DecisionTreeClassifier(random_state=1)": "max_depth={n}",
    "ensemble.RandomForestClassifier(20, random_state=1)": "max_depth={n}",
    "ensemble.GradientBoostingRegressor(n_estimators=10, random_state=1)": "max_depth={n}",
    "ensemble.HistGradientBoostingClassifier(max_iter=5)": "max_depth={n}",
    "svm.SVC(random_state=1)": "C={n}",
    "naive_bayes.GaussianNB()": "var_smoothing={n}",
    "neighbors.KNeighborsClassifier()": "leaf_size=30 + {n}",
    "cluster.KMeans(2, n_init=1, random_state=1)": "max_iter=300 + {n}",
    "decomposition.PCA(2)": "whiten=True",
    "preprocessing.StandardScaler()": "with_std=False",
    "preprocessing.OneHotEncoder()": "min_frequency={n}",
    "impute.SimpleImputer()": "fill_value={n}",
    "compose.make_column_transformer((preprocessing.MinMaxScaler(), [0]))": "n_jobs={n}",
    "pipeline.make_pipeline(preprocessing.StandardScaler(), svm.SVC(random_state=1))": "svc__C={n}",
    "model_selection.GridSearchCV(linear_model.Ridge(), dict(alpha=[1, 2]), cv=2)": "cv=2 + {n}",
}
PYTHON_KINDS = [
    ("inputs()", ["{x}[0, 0] = {n}", "{x}.sort(axis=0)", "{x}.flags.writeable = False"]),
    ("np.ma.masked_less(inputs(), 0.1)", ["{x}[:3] = np.ma.masked", "{x}.fill_value = {n}"]),
    ("np.rec.fromrecords([(1, 'a'), (2, 'b')], names='k,s')", ["{x}.k[0] = {n}"]),
    ("np.matrix(inputs())", ["{x} *= {n}"]),
    ("np.polynomial.Polynomial([1.0, 2.0])", ["{x}.coef[0] = {n}"]),
    ("np.random.default_rng(1)", ["{x}.random({n})"]),
    ("np.random.RandomState(1)", ["{x}.normal(size={n})", "{x}.seed({n})"]),
    ("frame()", ["{x}.loc[0, 'a'] = {n}", "{x}.pop('g')", "{x}.attrs['k'] = {n}"]),
    ("Sales(frame())", ["{x}['k'] = {n}", "{x}.unit = 'kg'", "{x}.drop(index=1, inplace=True)"]),
    (
        "pd.Series([1, 2, 3], pd.to_datetime(['2024-01-01', '2024-01-02', '2024-01-03']))",
        ["{x}.index.freq = 'D'", "{x}.name = 'k{n}'", "{x}.iloc[0] = {n}"],
    ),
    ("pd.Categorical(list('pqp'))", ["{x}[0] = 'q'"]),
    ("pd.array([1, None, 3], dtype='Int64')", ["{x}[1] = {n}"]),
    ("pd.Index([1, 2])", ["{x}.name = 'k{n}'"]),
    ("pd.MultiIndex.from_product([[1, 2], ['p']])", ["{x}.names = ['k{n}', 'l']"]),
    ("pl.DataFrame(inputs())", ["{x}[0, 0] = {n}", "{x}.drop_in_place('column_1')"]),
    ("pl.Series('s', [1, 2])", ["{x}[0] = {n}", "{x}.append(pl.Series([{n}]))"]),
    ("xr.DataArray(inputs(), dims=['i', 'j'])", ["{x}[0, 0] = {n}", "{x}.attrs['k'] = {n}"]),
    ("frame().to_xarray()", ["{x}['k'] = {x}.a * {n}", "del {x}['b']"]),
    ("sparse.csr_matrix(inputs())", ["{x}[0, 0] = {n}", "{x}.resize(9, 2)"]),
    ("sparse.csc_array(inputs())", ["{x}.data *= {n}"]),
    ("sparse.coo_matrix(inputs())", ["{x}.setdiag({n})"]),
    ("sparse.lil_matrix((4, 4))", ["{x}[1, 2] = {n}"]),
    ("sparse.dok_matrix((4, 4))", ["{x}[1, 2] = {n}"]),
    ("interpolate.CubicSpline(range(4), [1, 3, 2, 5])", ["{x}.c[0] += {n}"]),
    ("stats.gaussian_kde(inputs()[:, 0])", ["{x}.set_bandwidth({n})"]),
    ("sm.OLS(labels(), inputs())", ["{x}.exog[0] = {n}"]),
    ("sm.OLS(labels(), inputs()).fit()", ["{x}.params[0] = {n}", "{x}.remove_data()"]),
    ("sm.Logit(labels(), inputs()).fit(disp=0)", ["{x}.params[0] = {n}", "{x}.remove_data()"]),
    ("smf.glm('a ~ b + g', frame()).fit()", ["{x}._results.params[0] = {n}"]),
    ("sm.nonparametric.KDEUnivariate(inputs()[:, 0])", ["{x}.fit(bw={n})"]),
    (
        "go.Figure(go.Scatter(x=[1, 2], y=[3, 4]))",
        ["{x}.update_layout(title='k{n}')", "{x}.add_bar(y=[{n}])", "{x}.data[0].y = [{n}, 1]"],
    ),
    ("go.Bar(y=[1, 2])", ["{x}.update(name='k{n}')"]),
    ("go.Layout(width=500)", ["{x}.xaxis.title = 'k{n}'"]),
    ("feature_extraction.text.TfidfVectorizer().fit(['aa bb'])", ["{x}.fit(['cc k{n}'])"]),
    ("utils.Bunch(a=[1])", ["{x}.a.append({n})", "{x}.k = {n}"]),
    ("collections.OrderedDict(a=1, b=2)", ["{x}.move_to_end('a')"]),
    ("collections.Counter('aab')", ["{x}.update('k')"]),
    ("random.Random(1)", ["{x}.random()"]),
    ("Settings(0.1, [])", ["{x}.rate = {n}", "{x}.tags.append({n})"]),
    *(
        (f"{made}.fit(inputs(), labels())", [*_REFIT, f"{{x}}.set_params({parameter})"])
        for made, parameter in _ESTIMATORS.items()
    ),
]

# A hundred variables, of which the code names none.
PYTHON_BYSTANDERS = """
for i in range(25):
    globals().update({f'number{i}': i, f'table{i}': frame(), f'items{i}': [i, {'k': [i]}]})
for i in range(10):
    globals()[f'array{i}'] = np.ones(10**i if i < 7 else 100)
for i in range(4):
    globals()[f'model{i}'] = ensemble.RandomForestClassifier(10).fit(inputs(), labels())
    globals()[f'chart{i}'] = go.Figure(go.Bar(y=[i]))
for i in range(5):
    globals()[f'figure{i}'] = matplotlib.figure.Figure()
    globals()[f'figure{i}'].subplots().hist(inputs()[:, 0])
groups = collections.defaultdict(list, {i: [i] for i in range(200_000)})
lookup = dict.fromkeys(range(1_500_000))
"""

# Knows nothing of checkpoints. Pickle's own bytes would depend on which equal strings are shared.
PYTHON_HASH = """
import hashlib
def fingerprint(value):
    def plain(item, open_ones):
        if isinstance(item, (type(None), bool, int, float, str, bytes, np.generic, np.dtype)):
            return repr(item)
        if isinstance(item, (type, types.FunctionType, types.BuiltinFunctionType, np.ufunc)):
            return item.__name__
        if id(item) in open_ones:
            return 'itself'
        inner = lambda part: plain(part, open_ones | {id(item)})
        if type(item) is np.ndarray:
            return [item.shape, item.flags.writeable, inner(item.tolist())]
        if isinstance(item, (pl.DataFrame, pl.Series)):
            return [repr(item), inner(item.to_numpy().tolist())]
        if isinstance(item, (pd.DataFrame, pd.Series)):
            return [item.to_csv(), repr([item.index, item.attrs, vars(item).get('unit')])]
        if type(item) in (list, tuple):
            return [inner(part) for part in item]
        if type(item) is dict:
            return [[inner(key), inner(part)] for key, part in item.items()]
        if type(item) in (set, frozenset):
            return sorted(map(repr, item))
        try:
            reduced = item.__reduce_ex__(2)
        except (TypeError, NotImplementedError):
            return inner(getattr(item, '__dict__', type(item)))
        if isinstance(reduced, str):
            return reduced
        return inner([list(part) if hasattr(part, '__next__') else part for part in reduced[1:]])
    return hashlib.sha1(repr(plain(value, frozenset())).encode()).hexdigest()
"""

R_SETUP = """
for (package in c("data.table", "Matrix", "xts", "survival", "ggplot2")) loadNamespace(package)
Counter <- R6::R6Class("Counter", list(n = 0, add = function(by) self$n <- self$n + by))
Vault <- R6::R6Class("Vault", inherit = Counter, private = list(items = list()),
  public = list(put = function(item) private$items <- c(private$items, item)),
  active = list(size = function() length(private$items)))
Account <- setRefClass("Account", fields = list(balance = "numeric"),
  methods = list(pay = function(amount) balance <<- balance + amount))
Track <- setClass("Track", representation(points = "numeric", notes = "environment"))
keeper <- function(store = new.env()) { store$n <- 0; function(v) store$n <- v }
"""

R_KINDS = [
    ("mtcars", ["{x}$mpg[1] <- {n} + 0.01", "{x} <- {x}[-1, ]"]),
    ("data.frame(a = c(1, 2))", ["data.table::set({x}, 1L, 'a', {n})", "data.table::setDT({x})"]),
    ("tibble::as_tibble(iris)", ["{x}[1, 1] <- {n} + 0.01"]),
    ("dplyr::group_by(iris, Species)", ["{x}$k <- {n}"]),
    (
        "data.table::as.data.table(iris)",
        ["{x}[, k := {n}]", "{x}[2, Petal.Width := {n}]", "data.table::setkey({x}, Petal.Width)"],
    ),
    ("list(t = data.table::data.table(a = c(1, 2)))", ["{x}$t[, a := {n}]"]),
    ("factor(c('p', 'q'))", ["levels({x})[1] <- 'k{n}'", "data.table::setattr({x}, 'k', {n})"]),
    ("matrix(0, 2, 2)", ["{x}[1, 1] <- {n}"]),
    ("as.POSIXlt('2024-03-01', 'UTC')", ["{x}$year <- 200 + {n}"]),
    ("lubridate::hm('7:30')", ["{x}@hour <- 7 + {n}"]),
    ("bit64::as.integer64(1:2)", ["{x}[1] <- {n}"]),
    ("haven::labelled(c(1, 2), c(Yes = 1))", ["{x}[1] <- {n}"]),
    ("units::as_units(c(1, 2), 'm')", ["units({x}) <- 'km'"]),
    ("xts::xts(1:2, as.Date('2024-03-01') + 0:1)", ["{x}[1] <- {n}"]),
    ("zoo::zoo(1:2)", ["{x}[1] <- {n}"]),
    ("Matrix::sparseMatrix(1, 1, x = 1, dims = c(3, 3))", ["{x}[2, 2] <- {n}"]),
    ("lm(mpg ~ wt, mtcars)", ["{x}$coefficients[1] <- {n}", "{x} <- update({x}, . ~ hp)"]),
    ("glm(am ~ wt, binomial, mtcars)", ["{x}$coefficients[1] <- {n}"]),
    ("survival::coxph(survival::Surv(time, status) ~ age, survival::lung)", ["{x}$n <- -{n}"]),
    ("nls(mpg ~ a / wt, mtcars, list(a = 50))", ["{x}$m$setPars({n})"]),
    ("ecdf(c(1, 2))", ["environment({x})$y[1] <- {n}"]),
    ("local({{ k <- 1; y ~ k }})", ["environment({x})$k <- {n}"]),
    ("list2env(list(a = 1))", ["{x}$k <- {n}", "rm('a', envir = {x})", "lockBinding('a', {x})"]),
    ("Counter$new()", ["{x}$add({n})"]),
    ("Vault$new()", ["{x}$put({n})"]),
    ("Account$new(balance = 1)", ["{x}$pay({n})", "{x}$balance <- {n}"]),
    ("Track(points = 1, notes = new.env())", ["{x}@points <- {n}", "assign('k', {n}, {x}@notes)"]),
    ("keeper()", ["{x}({n})"]),
    ("ggplot2::ggproto('Tally', NULL, n = 1)", ["{x}$n <- {n}"]),
]

R_BYSTANDERS = """
for (i in 1:25) {
  assign(paste0("number", i), i)
  assign(paste0("table", i), transform(iris, k = i))
  assign(paste0("items", i), list(i, list(k = letters)))
}
for (i in 1:8) {
  assign(paste0("counter", i), Counter$new())
  assign(paste0("model", i), lm(mpg ~ wt, mtcars))
}
for (i in 1:7) {
  assign(paste0("figure", i), ggplot2::ggplot(iris, ggplot2::aes(Species)) + ggplot2::geom_bar())
}
groups <- as.list(1:200000)
lookup <- list2env(setNames(groups[1:50000], paste0("k", 1:50000)))
"""

# Knows nothing of checkpoints. `serialize` would depend on the order of an environment's bindings.
R_HASH = """
fingerprint <- function(value) {
  seen <- list()
  plain <- function(x) {
    if (typeof(x) == "environment") {
      if (identical(x, topenv(x, NULL)) || any(vapply(seen, identical, NA, x))) return("known")
      seen[[length(seen) + 1]] <<- x
      names <- setdiff(ls(x, all.names = TRUE), ".refClassDef")
      names <- names[!vapply(names, bindingIsActive, NA, x)]
      held <- Filter(function(part) !is(part, "refMethodDef"), mget(names, x))
      return(list(lapply(held, plain), vapply(names(held), bindingIsLocked, NA, x)))
    }
    if (is.function(x)) return(list(deparse(body(x)), plain(environment(x))))
    if (typeof(x) == "externalptr" || is.symbol(x)) return(typeof(x))
    parts <- attributes(x)[setdiff(sort(names(attributes(x))), "index"[inherits(x, "data.table")])]
    if (typeof(x) == "S4") return(lapply(parts, plain))
    attributes(x) <- NULL
    own <- if (is.list(x)) lapply(x, plain) else deparse(x, control = "hexNumeric")
    list(own, lapply(parts, plain))
  }
  rlang::hash(deparse(plain(value)))
}
"""
