# Notes of an environment's bindings: to see a change, and to take it back.

bound_names <- function(scope) .Internal(ls(scope, TRUE, FALSE))

# Without what ggplot2 notes in a plot's layers each time that it is drawn.
noted_names <- function(scope) {
  bound <- bound_names(scope)
  if ("ggproto" %in% oldClass(scope)) bound[!startsWith(bound, "computed_")] else bound
}

slice <- function(bindings, indices) lapply(bindings, `[`, indices)

# Parallel vectors. `held` has values, promises and the functions of active bindings.
read_held <- function(scope, bound) {
  is_active <- vapply(bound, bindingIsActive, NA, scope, USE.NAMES = FALSE)
  held <- vector("list", length(bound))
  held[!is_active] <- unforced(bound[!is_active], scope)
  if (any(is_active)) held[is_active] <- lapply(bound[is_active], activeBindingFunction, scope)
  is_locked <- vapply(bound, bindingIsLocked, NA, scope, USE.NAMES = FALSE)
  list(names = bound, held = held, is_active = is_active, is_locked = is_locked)
}

# Adds `values`, which has the value of each promise that was forced. The others are `is_pending`.
read_bindings <- function(scope, bound) {
  bindings <- read_held(scope, bound)
  values <- bindings$held
  is_pending <- vapply(values, typeof, "") == "promise"
  for (index in which(is_pending)) {
    if (!is_forced(values[index])) next
    values[index] <- mget(bound[[index]], scope)
    is_pending[[index]] <- FALSE
  }
  c(bindings, list(values = values, is_pending = is_pending))
}

# For each noted binding, whether the environment still has it as it was.
is_unchanged <- function(then, scope, bound = bound_names(scope)) {
  is_bound <- then$names %in% bound
  if (!all(is_bound)) then <- slice(then, is_bound)
  now <- read_held(scope, then$names)
  is_kept <- are_same_objects(then$held, now$held)
  doubtful <- which(!is_kept | lengths(then$copies) > 0L)
  closer <- if (length(doubtful)) read_bindings(scope, then$names[doubtful])
  for (at in seq_along(doubtful)) {
    index <- doubtful[[at]]
    is_kept[[index]] <- !closer$is_pending[[at]] && !then$is_pending[[index]] &&
      is_still(closer$values[[at]], then$values[[index]], then$copies[[index]], is_kept[[index]])
  }
  is_bound[is_bound] <- is_kept & then$is_active == now$is_active & then$is_locked == now$is_locked
  is_bound
}

are_same_objects <- function(these, those) {
  these <- lapply(these, address)
  those <- lapply(those, address)
  if (identical(these, those)) return(rep.int(TRUE, length(these)))
  as.logical(.mapply(identical, list(these, those), NULL))
}

is_still <- function(new, old, copy, is_one_object) {
  # `identical` is quicker for a long list, but spells out the row numbers of a large table.
  if (is_one_object) {
    return((copy$is_whole && is_same(new, copy$value)) || has_contents(new, copy$value))
  }
  # Texts in two encodings are identical to R.
  if (is_small(old) && !identical(encodings(old), encodings(new))) return(FALSE)
  if (isTRUE(copy$is_whole)) has_contents(new, copy$value) else is_small(old) && is_same(old, new)
}

encodings <- function(x) if (is.character(x) && is_small(x)) Encoding(x)

is_small <- function(x) {
  typeof(x) %in% c("closure", "language") || (is.atomic(x) && !is.object(x) && length(x) <= 100L)
}

# For each binding, whether something has written into the value that we hold.
is_written_into <- function(bindings) {
  is_written <- lengths(bindings$copies) > 0L
  for (index in which(is_written)) {
    is_written[[index]] <- !is_still(bindings$values[[index]], NULL, bindings$copies[[index]], TRUE)
  }
  is_written
}

# The same, where there is no whole copy to go back to.
is_spoilt <- function(bindings) {
  is_outline <- vapply(bindings$copies, function(copy) isFALSE(copy$is_whole), NA)
  is_outline[is_outline] <- is_written_into(slice(bindings, is_outline))
  is_outline
}

frame_of <- function(scope) {
  is_locked <- environmentIsLocked(scope)
  list(attributes = attributes(scope), parent = parent.env(scope), is_locked = is_locked)
}

is_scope_unchanged <- function(noted) {
  scope <- noted$scope
  bound <- noted_names(scope)
  identical(frame_of(scope), noted$frame) && all(is_unchanged(noted$bindings, scope, bound)) &&
    (length(bound) == length(noted$bindings$names) || has_only_gained_methods(noted, bound))
}

# An object of a Reference class takes in each method when it is first called.
has_only_gained_methods <- function(noted, bound) {
  if (!".refClassDef" %in% bound) return(FALSE)
  gained <- read_bindings(noted$scope, setdiff(bound, noted$bindings$names))
  all(vapply(gained$values, function(value) "refMethodDef" %in% oldClass(value), NA))
}

# Whether an argument has been forced since, and holds something of which we have no note.
has_woken <- function(noted) {
  pending <- intersect(noted$bindings$names[noted$bindings$is_pending], bound_names(noted$scope))
  now <- read_bindings(noted$scope, pending)
  if (all(now$is_pending)) return(FALSE)
  found <- contents_of(now$values[!now$is_pending], 1000, is_thorough = FALSE)
  any(found$is_opaque, found$has_table) || !all(found$scope_keys == addresses(list(noted$scope)))
}

restore_scope <- function(noted) {
  scope <- noted$scope
  restore_bindings(noted$bindings, scope)
  attributes(scope) <- noted$frame$attributes
  if (!identical(parent.env(scope), noted$frame$parent)) parent.env(scope) <- noted$frame$parent
  if (environmentIsLocked(scope) && !noted$frame$is_locked) {
    stop("the run locked an environment, and R cannot unlock one.", call. = FALSE)
  }
  rm(list = setdiff(noted_names(scope), noted$bindings$names), envir = scope)
}

restore_bindings <- function(bindings, scope, bound = bound_names(scope)) {
  for (index in which(!is_unchanged(bindings, scope, bound))) {
    name <- bindings$names[[index]]
    if (exists(name, scope, inherits = FALSE)) {
      unlockBinding(name, scope)
      is_either_active <- bindings$is_active[[index]] || bindingIsActive(name, scope)
      if (is_either_active) rm(list = name, envir = scope)
    }
    if (bindings$is_active[[index]]) {
      makeActiveBinding(name, bindings$held[[index]], scope)
    } else {
      list2env(structure(old_value(slice(bindings, index)), names = name), scope)
    }
    if (bindings$is_locked[[index]]) lockBinding(name, scope)
  }
}

# In a list, so that a promise stays one. The very object is best, if it is still as it was.
old_value <- function(binding) {
  copy <- binding$copies[[1L]]
  if (!isTRUE(copy$is_whole) || !is_written_into(binding)) return(binding$held)
  if (is.null(copy$revived)) copy$revived <- list(revive(copy$value))
  copy$revived
}
