# What values are made of. Many are opened at once, a level at a time, which is quick in R and
# safe at any depth.

ATOMIC_TYPES <- c("logical", "integer", "double", "complex", "character", "raw")
VECTOR_TYPES <- c("list", ATOMIC_TYPES)
CODE_TYPES <- c("language", "pairlist", "expression")
EXTERNAL_TYPES <- c("externalptr", "weakref", "promise", "...")
ITEM_BYTES <-
  c(list = 8, logical = 4, integer = 4, double = 8, complex = 16, character = 8, raw = 1)
DEEPEST_LIST <- 50L
DEEPEST_GLANCE <- 10L
# Bookkeeping, which changes or points outside R while the value stays the same.
IGNORED_ATTRIBUTES <- c(".internal.selfref", "problems", "srcref", "S7_class")

# `c` looks through nested lists for names, and `$<-` and `[[<-` look through them for cycles. That
# is slow for a long list and fatal for a deep one, so the user's values go by this and by `[<-`.
join <- function(...) c(..., use.names = FALSE)

address <- function(x) .Internal(address(x))

addresses <- function(values) as.character(lapply(values, address))

altrep_class <- function(x) .Internal(altrep_class(x))

# A vector that a package fills on demand, as vroom and arrow do.
is_lazy <- function(x) {
  class <- altrep_class(x)
  !is.null(class) && as.character(class[[2L]]) != "base"
}

# The global environment and those of packages have names, and belong to no variable.
is_shared_scope <- function(scope) {
  identical(scope, topenv(scope, NULL)) || identical(scope, emptyenv()) ||
    identical(scope, .AutoloadEnv) || is_ggplot_prototype(scope)
}

# Every plot leads to dozens of these, such as `GeomBar`. They are the package's own.
is_ggplot_prototype <- function(scope) {
  "ggproto" %in% oldClass(scope) && isNamespaceLoaded("ggplot2") &&
    identical(scope, get0(oldClass(scope)[[1L]], asNamespace("ggplot2"), inherits = FALSE))
}

# Parallel vectors about each value. `items` has lists and calls with no class, so no method runs.
describe_level <- function(level, opens_code) {
  types <- vapply(level, typeof, "")
  classes <- lapply(level, oldClass)
  class_names <- unlist(classes, use.names = FALSE)
  class_owners <- rep.int(seq_along(level), lengths(classes))
  has_class <- function(name) `[<-`(logical(length(level)), class_owners[class_names == name], TRUE)
  is_vector <- types %in% VECTOR_TYPES
  is_external <- types %in% EXTERNAL_TYPES | has_class("duckplyr_df")
  is_altrep <- is_vector
  is_altrep[is_vector] <- lengths(lapply(level[is_vector], altrep_class)) > 0L
  is_external[is_altrep] <- vapply(level[is_altrep], is_lazy, NA)
  is_vector <- is_vector & !is_external
  is_code <- opens_code & types %in% CODE_TYPES
  items <- level
  is_classed <- (is_vector | is_code) & lengths(classes) > 0L
  items[is_classed] <- lapply(level[is_classed], unclass)
  items[is_code] <- lapply(items[is_code], as.vector, "list")
  sizes <- numeric(length(level))
  sizes[is_vector | is_code] <- lengths(items[is_vector | is_code])
  list(
    types = types, items = items, sizes = sizes, is_vector = is_vector, is_external = is_external,
    is_list = is_code | (is_vector & types == "list"), is_table = has_class("data.table"),
    is_altrep = is_altrep, has_attributes = !is_external & types != "environment"
  )
}

# The attributes of all these values, and the index of the value that each is from.
attributes_among <- function(values, but) {
  each <- lapply(values, attributes)
  all <- unlist(each, recursive = FALSE)
  is_kept <- !names(all) %in% but
  list(values = unname(all[is_kept]), from = rep.int(seq_along(each), lengths(each))[is_kept])
}

items_among <- function(lists) unlist(lists, recursive = FALSE, use.names = FALSE)

# For each value: `is_opaque`, if part of it cannot be looked at; `is_cut`, if that is for its size
# or laziness; `has_table`; and its `nodes`. Also the `scopes`, `functions` and `vectors` in them
# all, each with its owner. When `most_nodes` runs out, the largest values are given up first.
contents_of <- function(values, most_nodes, is_thorough, with_labels = is_thorough) {
  count <- length(values)
  is_opaque <- is_cut <- has_table <- logical(count)
  nodes <- rep.int(1, count)
  scopes <- functions <- vectors <- list()
  scope_owners <- vector_owners <- integer()
  sizes <- bytes <- numeric()
  but <- c(IGNORED_ATTRIBUTES, "class", "dim", "row.names")
  if (!with_labels) but <- c(but, "names", "dimnames", "levels")
  level <- unname(values)
  owners <- seq_len(count)
  for (depth in seq_len(if (is_thorough) DEEPEST_LIST else DEEPEST_GLANCE)) {
    if (!length(level)) break
    about <- describe_level(level, is_thorough)
    is_opaque[owners[about$is_external]] <- TRUE
    is_cut[owners[about$is_external & about$types %in% VECTOR_TYPES]] <- TRUE
    has_table[owners[about$is_table]] <- TRUE
    is_scope <- about$types == "environment"
    is_closure <- about$types == "closure"
    functions <- join(functions, level[is_closure])
    scopes <- join(scopes, level[is_scope], lapply(level[is_closure], environment))
    scope_owners <- c(scope_owners, owners[is_scope], owners[is_closure])
    vectors <- join(vectors, level[about$is_vector])
    vector_owners <- c(vector_owners, owners[about$is_vector])
    sizes <- c(sizes, about$sizes[about$is_vector])
    bytes <- c(bytes, 48 + (about$sizes * ITEM_BYTES[about$types])[about$is_vector])

    attached <- attributes_among(level[about$has_attributes], but)
    attached_owners <- owners[about$has_attributes][attached$from]
    more <- tabulate(attached_owners, count) +
      sum_by(about$sizes[about$is_list], owners[about$is_list], count)
    if (sum(nodes, more) > most_nodes) {
      ranked <- order(nodes + more)
      is_over <- sum(nodes) + cumsum(more[ranked]) > most_nodes & more[ranked] > 0
      is_small <- is_thorough & count <= 100L & (nodes + more)[ranked] <= 300
      given_up <- ranked[is_over & !is_small]
      is_cut[given_up] <- TRUE
      more[given_up] <- 0
    }
    nodes <- nodes + more
    is_opened <- about$is_list & more[owners] > 0
    is_wanted <- more[attached_owners] > 0
    level <- join(items_among(about$items[is_opened]), attached$values[is_wanted])
    owners <- c(rep.int(owners[is_opened], about$sizes[is_opened]), attached_owners[is_wanted])
  }
  is_cut[owners] <- TRUE
  keys <- addresses(scopes)
  is_own <- !duplicated(keys)
  is_own[is_own] <- !vapply(scopes[is_own], is_shared_scope, NA)
  is_owned <- keys %in% keys[is_own]
  list(
    is_opaque = is_opaque | is_cut, is_cut = is_cut, has_table = has_table, nodes = nodes,
    bytes = sum_by(bytes, vector_owners, count), functions = functions,
    scopes = structure(scopes[is_own], names = keys[is_own]),
    scope_keys = keys[is_owned], scope_owners = scope_owners[is_owned],
    vectors = vectors, vector_owners = vector_owners, vector_sizes = sizes
  )
}

sum_by <- function(amounts, groups, count) {
  sums <- numeric(count)
  if (length(groups)) sums[unique.default(groups)] <- rowsum.default(amounts, groups, FALSE)
  sums
}
