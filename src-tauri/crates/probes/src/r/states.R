# The state of some variables: a note of their bindings, and of each environment that they lead to.

# A node is one vector, list or attribute, and takes a few microseconds.
REACHED_NODES <- 25000
LEAST_NODES <- 1500
# Bystanders are the variables that the code does not reach. Their share is counted in work.
BYSTANDER_NODES <- 1600
BYSTANDER_SCOPES <- 16L
BYSTANDER_BINDINGS <- 100L
# What one turn takes on. Larger environments wait until every variable has had its first.
TURN_SCOPES <- 25L
TURN_BINDINGS <- 500L
MOST_BINDINGS <- 6000L

# A garbage collection that falls due is the session's cost, and must not cost it its undo.
cpu_seconds <- function() sum(unclass(proc.time())[1:2]) - sum(gc.time()[1:2])

# What may still be copied.
new_purse <- function(mib, nodes) list2env(list(bytes = mib * 2^20, nodes = nodes))

new_survey <- function(seconds, is_at_risk) {
  list2env(list(
    deadline = cpu_seconds() + seconds, nodes = REACHED_NODES, is_at_risk = is_at_risk,
    purses = list(
      tables = new_purse(64, 3000), bystanders = new_purse(2, 150),
      # The run may yet load data.table, so a little is copied in any case.
      others = if (is_at_risk) new_purse(32, 2000) else new_purse(1, 300)
    ),
    # The vectors that the code can write into, and the copies of values, by address.
    writable = character(), writable_sizes = numeric(), copies = new.env(),
    found = new.env(), scopes = new.env(), functions = list(), methods = list(),
    too_large = character(), writes_vectors = FALSE
  ))
}

# Adds to bindings: the `children` of each, which are addresses of environments; `is_opaque`;
# `copies`; and `is_exposed`, if data.table could write into it unseen.
examine <- function(bindings, survey, is_reached, is_global, is_skipped = FALSE) {
  values <- bindings$values
  # An argument that is not yet forced has no state, and a class's definition is not its object's.
  is_stateless <- (bindings$is_pending & !is_global) | bindings$names == ".refClassDef"
  values[is_skipped | is_stateless] <- list(NULL)
  most_nodes <- max(survey$nodes, if (is_reached) LEAST_NODES else 0)
  found <- contents_of(values, most_nodes, is_reached, is_reached || length(survey$writable))
  survey$nodes <- survey$nodes - sum(found$nodes)
  list2env(found$scopes, survey$found)
  kind <- if (is_global) "functions" else "methods"
  if (is_reached) survey[[kind]] <- c(survey[[kind]], found$functions)

  at_risk <- if (is_global || survey$writes_vectors) VECTOR_TYPES else "list"
  is_writable <- logical(length(values))
  if (is_reached) is_writable <- found$has_table | vapply(values, typeof, "") %in% at_risk
  if (survey$is_at_risk) is_writable <- with_sharers(is_writable, found, survey)
  # A function that we have not read may write into any data.table.
  is_exposed <- is_writable | found$has_table
  copies <- vector("list", length(values))
  for (index in if (any(is_exposed)) which(is_exposed)[order(found$bytes[is_exposed])]) {
    about <- slice(found[c("bytes", "nodes", "is_cut")], index)
    purse <- if (found$has_table[[index]]) "tables" else "others"
    if (!is_writable[[index]]) purse <- "bystanders"
    copy <- copy_within(values[[index]], about, survey$purses[[purse]], survey$copies)
    if (!is.null(copy)) copies[[index]] <- copy
    is_exposed[[index]] <- !isTRUE(copy$is_whole)
  }
  children <- vector("list", length(values))
  owners <- unique(found$scope_owners)
  if (length(owners)) {
    children[owners] <- split.default(found$scope_keys, match(found$scope_owners, owners))
  }
  findings <- list(children = children, copies = copies, is_exposed = is_exposed)
  c(bindings, findings, found[c("is_opaque", "is_cut")])
}

# A value that shares a vector with one that the code can write into needs a copy too.
with_sharers <- function(is_wanted, found, survey) {
  if (!any(is_wanted) && !length(survey$writable)) return(is_wanted)
  is_writable <- is_wanted[found$vector_owners]
  survey$writable <- c(survey$writable, addresses(found$vectors[is_writable]))
  survey$writable_sizes <- unique(c(survey$writable_sizes, found$vector_sizes[is_writable]))
  is_shared <- !is_writable & found$vector_sizes %in% survey$writable_sizes
  is_shared[is_shared] <- addresses(found$vectors[is_shared]) %in% survey$writable
  replace(is_wanted, found$vector_owners[is_shared], TRUE)
}

# An environment, so that two names for one data.table stay one table when they are restored.
# Of a table that is too large it holds an outline, which shares the long vectors.
copy_within <- function(x, about, purse, copies) {
  if (about$is_cut || !typeof(x) %in% VECTOR_TYPES) return(NULL)
  key <- addresses(list(x))
  if (is.null(copies[[key]]) && about$nodes <= purse$nodes) {
    is_whole <- about$bytes <= purse$bytes
    if (!is_whole && !"data.frame" %in% oldClass(x)) return(NULL)
    if (is_whole) purse$bytes <- purse$bytes - about$bytes
    purse$nodes <- purse$nodes - about$nodes
    value <- copy_of(x, if (is_whole) Inf else 0)
    copies[[key]] <- list2env(list(value = value, is_whole = is_whole))
  }
  copies[[key]]
}

binding_count <- function(scope) length(if (is.object(scope)) bound_names(scope) else scope)

# Notes these environments, and gives the addresses of those that they lead to.
note_scopes <- function(keys, survey, is_reached) {
  if (!length(keys)) return(character())
  scopes <- mget(keys, survey$found)
  each <- lapply(scopes, function(scope) read_bindings(scope, noted_names(scope)))
  all <- examine(bind_together(unname(each)), survey, is_reached, is_global = FALSE)
  counts <- lengths(lapply(each, `[[`, "names"))
  starts <- cumsum(counts) - counts
  unlist(lapply(seq_along(keys), function(index) {
    bindings <- slice(all, starts[[index]] + seq_len(counts[[index]]))
    frame <- frame_of(scopes[[index]])
    around <- surroundings(frame)
    if (!is.null(around)) list2env(around$scopes, survey$found)
    children <- unique(c(unlist(bindings$children), around$scope_keys))
    survey$scopes[[keys[[index]]]] <- list(
      scope = scopes[[index]], bindings = bindings, frame = frame, children = children,
      is_opaque = any(bindings$is_opaque, around$is_opaque), is_exposed = any(bindings$is_exposed)
    )
    children
  }))
}

# The other environments that one leads to, by its parent and its attributes.
surroundings <- function(frame) {
  attached <- frame$attributes[!vapply(frame$attributes, is.atomic, NA)]
  if (length(attached)) return(contents_of(join(list(frame$parent), attached), 100, FALSE))
  if (is_shared_scope(frame$parent)) return(NULL)
  key <- addresses(list(frame$parent))
  list(scopes = structure(list(frame$parent), names = key), scope_keys = key)
}

unnoted <- function(keys, survey) {
  keys <- unique(as.character(keys))
  keys[!lengths(mget(keys, survey$scopes, ifnotfound = list(NULL)))]
}

# One turn of a walk through one variable's environments. Gives those that are still to do.
take_turn <- function(waiting, survey, is_first) {
  scopes_left <- TURN_SCOPES
  bindings_left <- TURN_BINDINGS
  put_off <- character()
  while (scopes_left > 0L && length(waiting <- unnoted(waiting, survey))) {
    keys <- waiting[seq_len(min(length(waiting), scopes_left))]
    waiting <- waiting[-seq_along(keys)]
    counts <- vapply(mget(keys, survey$found), binding_count, 0)
    keys <- keys[order(counts)][sort(counts) <= MOST_BINDINGS]
    counts <- sort(counts[counts <= MOST_BINDINGS])
    is_taken <- cumsum(counts) <= bindings_left
    if (!is_first && scopes_left == TURN_SCOPES) is_taken[seq_along(is_taken) == 1L] <- TRUE
    scopes_left <- scopes_left - max(length(keys), 3L)
    bindings_left <- bindings_left - sum(counts[is_taken])
    put_off <- c(put_off, keys[!is_taken])
    waiting <- c(waiting, note_scopes(keys[is_taken], survey, is_reached = TRUE))
  }
  c(waiting, put_off)
}

# Walks take turns, so a large variable never costs a small one its note. `more` gives new walks.
share_out <- function(walks, survey, more = function() list()) {
  turns <- integer(length(walks))
  repeat {
    added <- more()
    walks <- c(walks, added)
    turns <- c(turns, integer(length(added)))[lengths(walks) > 0L]
    walks <- walks[lengths(walks) > 0L]
    if (!length(walks) && !length(added)) return(invisible())
    if (!length(walks)) next
    index <- which.min(turns)
    is_first <- turns[[index]] == 0L
    # A first turn is short, and may run a little late.
    if (cpu_seconds() > survey$deadline + if (is_first) 0.04 else 0) return(invisible())
    walks[index] <- list(take_turn(walks[[index]], survey, is_first))
    turns[[index]] <- turns[[index]] + 1L
  }
}

glance_at <- function(children, survey) {
  waiting <- unlist(children[order(lengths(children))])
  left <- BYSTANDER_SCOPES
  while (left > 0L && survey$nodes > 0 && length(waiting <- unnoted(waiting, survey))) {
    keys <- waiting[seq_len(min(length(waiting), left))]
    left <- left - max(length(keys), 3L)
    counts <- vapply(mget(keys, survey$found), binding_count, 0)
    is_taken <- counts <= BYSTANDER_BINDINGS
    survey$too_large <- c(survey$too_large, keys[!is_taken])
    is_taken[is_taken] <- cumsum(counts[is_taken]) <= BYSTANDER_BINDINGS
    waiting <- note_scopes(keys[is_taken], survey, is_reached = FALSE)
  }
}

# `globals` are examined bindings, and `scopes` the notes of environments by address.
new_state <- function(globals, scopes) {
  children <- lapply(scopes, `[[`, "children")
  list(
    globals = globals, scopes = scopes,
    from = rep.int(as.character(names(scopes)), lengths(children)),
    to = as.character(unlist(children, use.names = FALSE))
  )
}

bind_together <- function(groups) {
  structure(.mapply(c, groups, list(use.names = FALSE)), names = names(groups[[1L]]))
}

closure_of <- function(keys, from, to) {
  found <- keys <- unique(as.character(keys))
  while (length(keys <- setdiff(to[from %in% keys], found))) found <- c(found, keys)
  found
}

scopes_within <- function(state, keys) {
  intersect(closure_of(keys, state$from, state$to), names(state$scopes))
}

# For each variable, whether it leads to any of these environments.
leads_to <- function(state, keys) {
  children <- state$globals$children
  is_among <- unlist(children) %in% closure_of(keys, state$to, state$from)
  seq_along(children) %in% rep.int(seq_along(children), lengths(children))[is_among]
}

scopes_where <- function(state, test, keys = names(state$scopes)) {
  as.character(keys[vapply(state$scopes[keys], test, NA)])
}

changed_scopes <- function(state) scopes_where(state, Negate(is_scope_unchanged))

# For each variable, whether it could have changed without our seeing it.
is_uncertain <- function(state) {
  is_at_risk <- isNamespaceLoaded("data.table")
  blind <- scopes_where(state, function(noted) {
    noted$is_opaque || (is_at_risk && noted$is_exposed) ||
      (any(noted$bindings$is_pending) && has_woken(noted))
  })
  unknown <- setdiff(c(state$to, unlist(state$globals$children)), names(state$scopes))
  state$globals$is_opaque | (is_at_risk & state$globals$is_exposed) |
    leads_to(state, c(blind, unknown))
}

# Only these variables, the environments that they lead to, and those in `also`.
narrowed <- function(state, names, also = NULL) {
  globals <- slice(state$globals, state$globals$names %in% names)
  new_state(globals, state$scopes[scopes_within(state, c(unlist(globals$children), also))])
}
