# The variables before a run, and how they differ after it.

LOOKING_SECONDS <- 0.07
# With undo off, holding more than this during a run would cost memory for nothing.
LARGEST_WATCHED <- 16 * 2^20
MOST_SHAPES <- 10L
MOST_LIGHT_SCOPES <- 4L
# The functions of data.table that write into a vector that is in no table.
VECTOR_WRITERS <- c("setattr", "setnafill")

# The addresses of the bystanders that were too much for a glance last time, by name.
heavy <- character()

# The random seed is part of the session's state.
global_names <- function() setdiff(bound_names(globalenv()), ".Random.seed")

# S4's tables are restored with the rest, but are not the user's variables.
is_internal <- function(names) startsWith(names, ".__")

listed <- function(names) as.list(sort(as_utf8(names[!is_internal(names)]), method = "radix"))

take_snapshot <- function(reach, holds_large) {
  bound <- global_names()
  rest <- read_bindings(globalenv(), bound)
  if (!holds_large) rest <- slice(rest, vapply(rest$values, rough_size, 0, 20) <= LARGEST_WATCHED)
  unwatched <- setdiff(bound, rest$names)
  is_at_risk <- isNamespaceLoaded("data.table") || "data.table" %in% reach$words
  survey <- new_survey(LOOKING_SECONDS, is_at_risk)
  groups <- list()
  take_on <- function(is_chosen) {
    group <- examine(slice(rest, is_chosen), survey, is_reached = TRUE, is_global = TRUE)
    groups <<- join(groups, list(group))
    rest <<- slice(rest, !is_chosen)
    group$children
  }
  known_words <- -1L
  newly_reached <- function() {
    if (length(survey$functions)) follow(reach, survey$functions, are_methods = FALSE)
    if (length(survey$methods)) follow(reach, survey$methods, are_methods = TRUE)
    survey$functions <- survey$methods <- list()
    if (length(reach$words) == known_words) return(list())
    known_words <<- length(reach$words)
    survey$writes_vectors <- any(VECTOR_WRITERS %in% reach$words)
    is_reached <- reached_among(rest$names, reach)
    if (any(is_reached)) take_on(is_reached) else list()
  }
  share_out(list(), survey, newly_reached)
  if (reach$is_indirect && length(rest$names) <= 1000L) {
    share_out(take_on(rep.int(TRUE, length(rest$names))), survey)
  }
  bystanders <- glance_at_bystanders(rest, survey)
  state <- new_state(bind_together(join(groups, list(bystanders))), as.list(survey$scopes))
  list(state = state, unwatched = unwatched, reached = reach$names)
}

glance_at_bystanders <- function(bindings, survey) {
  is_heavy <- bindings$names %in% names(heavy)
  is_heavy[is_heavy] <- addresses(bindings$held[is_heavy]) == heavy[bindings$names[is_heavy]]
  survey$nodes <- BYSTANDER_NODES + length(is_heavy)
  is_skipped <- is_heavy | is_internal(bindings$names)
  examined <- examine(bindings, survey, is_reached = FALSE, is_global = TRUE, is_skipped)
  examined$is_opaque[is_heavy] <- TRUE
  survey$nodes <- max(survey$nodes, BYSTANDER_NODES / 4)
  glance_at(examined$children, survey)

  state <- new_state(examined, as.list(survey$scopes))
  unknown <- unnoted(c(state$to, unlist(examined$children)), survey)
  is_heavy <- is_heavy | examined$is_cut
  for (index in if (length(unknown)) which(leads_to(state, unknown))) {
    within <- closure_of(examined$children[[index]], state$from, state$to)
    is_heavy[[index]] <- length(within) > MOST_LIGHT_SCOPES || any(within %in% survey$too_large)
  }
  heavy <<- structure(addresses(bindings$held[is_heavy]), names = bindings$names[is_heavy])
  examined
}

# Gives the lists of names, and the addresses of the environments that the run `altered`.
compare <- function(before) {
  state <- before$state
  names <- state$globals$names
  bound <- global_names()
  altered <- changed_scopes(state)
  is_touched <- !is_unchanged(state$globals, globalenv(), bound) | leads_to(state, altered)
  unchecked <- c(names[!is_touched & is_uncertain(state)], intersect(before$unwatched, bound))
  list(
    added = setdiff(bound, c(names, before$unwatched)),
    changed = intersect(names[is_touched], bound),
    removed = setdiff(c(names[is_touched], before$unwatched), bound),
    reached_unchecked = intersect(unchecked, before$reached),
    other_unchecked = setdiff(unchecked, before$reached),
    altered = altered
  )
}

report <- function(before, difference) {
  unchecked <- c(listed(difference$reached_unchecked), listed(difference$other_unchecked))
  changes <- lapply(difference[c("added", "changed", "removed")], listed)
  changes$unchecked <- unchecked
  c(list(changes = changes), shapes(before$state$globals, c(difference$changed, difference$added)))
}

shapes <- function(then, names) {
  after <- lapply(read_bindings(globalenv(), names)$values, shape_of)
  names <- names[lengths(after) > 0L]
  if (!length(names)) return(NULL)
  found <- .mapply(function(index, after) {
    copy <- if (!is.na(index)) then$copies[[index]]
    held <- if (is.null(copy)) then$values[index] else list(copy$value)
    list(before = shape_of(held[[1L]]), after = after)
  }, list(match(names, then$names), after[lengths(after) > 0L]), NULL)
  is_alike <- vapply(found, function(each) identical(each$before, each$after), NA)
  shown <- order(is_alike)[seq_len(min(length(found), MOST_SHAPES))]
  list(shapes = structure(found, names = names)[shown])
}

# The rows and columns of a table that is in memory.
shape_of <- function(x) {
  if (!typeof(x) %in% VECTOR_TYPES || "duckplyr_df" %in% oldClass(x)) return(NULL)
  if ("data.frame" %in% oldClass(x)) return(c(.row_names_info(x, 2L), length(unclass(x))))
  if (length(attr(x, "dim", exact = TRUE)) == 2L) unname(attr(x, "dim"))
}
