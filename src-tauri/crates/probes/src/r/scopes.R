# Notes of an environment's bindings: to see a change, and to take it back.

bound_names <- function(scope) .Internal(ls(scope, TRUE, FALSE))

slice <- function(bindings, indices) lapply(bindings, `[`, indices)

# Parallel vectors. `held` has values, promises and the functions of active bindings. `values` is
# the same, but with the value of each promise that has been forced. The others are `is_pending`.
read_bindings <- function(scope, bound) {
  is_active <- vapply(bound, bindingIsActive, NA, scope, USE.NAMES = FALSE)
  held <- vector("list", length(bound))
  held[!is_active] <- unforced(bound[!is_active], scope)
  if (any(is_active)) held[is_active] <- lapply(bound[is_active], activeBindingFunction, scope)
  values <- held
  is_pending <- vapply(held, typeof, "") == "promise"
  for (index in which(is_pending)) {
    if (!is_forced(held[index])) next
    values[index] <- mget(bound[[index]], scope)
    is_pending[[index]] <- FALSE
  }
  list(
    names = bound, held = held, values = values, is_active = is_active, is_pending = is_pending,
    is_locked = vapply(bound, bindingIsLocked, NA, scope, USE.NAMES = FALSE)
  )
}

# For each noted binding, whether the environment still has it as it was.
is_unchanged <- function(then, scope, bound = bound_names(scope)) {
  is_bound <- then$names %in% bound
  if (!all(is_bound)) then <- slice(then, is_bound)
  now <- read_bindings(scope, then$names)
  is_kept <- if (identical(lapply(then$held, address), lapply(now$held, address))) {
    rep.int(TRUE, length(then$names))
  } else {
    addresses(then$held) == addresses(now$held)
  }
  for (index in which(!is_kept | lengths(then$copies) > 0L)) {
    is_kept[[index]] <- !now$is_pending[[index]] && !then$is_pending[[index]] &&
      is_still(now$values[[index]], then$values[[index]], then$copies[[index]], is_kept[[index]])
  }
  is_bound[is_bound] <- is_kept & then$is_active == now$is_active & then$is_locked == now$is_locked
  is_bound
}

is_still <- function(new, old, copy, is_one_object) {
  if (is_one_object) return(is_same(new, copy$value) || has_contents(new, copy$value))
  if (isTRUE(copy$is_whole)) has_contents(new, copy$value) else is_small(old) && is_same(old, new)
}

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
  bound <- bound_names(scope)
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
  rm(list = setdiff(bound_names(scope), noted$bindings$names), envir = scope)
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
