# The variables that a run touched, as it found and as it left them, and putting them back.

LOOKING_AGAIN_SECONDS <- 0.03
NODES_WEIGHED <- 8000

# `reasons` has one for each name that cannot be undone, and "" for the others.
keep <- function(before, difference, most_bytes) {
  names <- c(difference$changed, difference$removed, difference$added)
  kept <- list(names = names, reasons = character(length(names)), bytes = c(0, 0))
  kept$unchecked <- difference[c("reached_unchecked", "other_unchecked")]
  if (!length(names)) return(kept)
  old <- narrowed(before$state, names)
  altered <- intersect(difference$altered, names(old$scopes))
  scopes <- lapply(old$scopes[altered], `[[`, "scope")
  new <- state_as_left(setdiff(names, difference$removed), scopes)
  lost <- c(
    setdiff(altered, names(new$scopes)),
    scopes_where(old, function(noted) any(is_spoilt(noted$bindings)), altered)
  )
  is_lost <- names %in% old$globals$names[is_spoilt(old$globals) | leads_to(old, lost)]
  kept$reasons[is_lost] <- "It was changed in place, and was too large to copy."
  kept <- within_memory(kept, old, new, altered, most_bytes)
  old <- narrowed(old, names[kept$reasons == ""])
  altered <- intersect(altered, names(old$scopes))
  new <- narrowed(new, names[kept$reasons == ""], altered)
  c(kept, list(old = old, altered = altered, new = new))
}

state_as_left <- function(names, altered) {
  survey <- new_survey(LOOKING_AGAIN_SECONDS, isNamespaceLoaded("data.table"))
  list2env(altered, survey$found)
  globals <- examine(read_bindings(globalenv(), names), survey, is_reached = TRUE, is_global = TRUE)
  is_in_reach <- vapply(altered, binding_count, 0) <= 5L * MOST_BINDINGS
  below <- note_scopes(names(altered)[is_in_reach], survey, is_reached = TRUE)
  share_out(c(globals$children, list(below)), survey)
  new_state(globals, as.list(survey$scopes))
}

# The limit holds for what only we hold, and again for the new values by which we see later changes.
within_memory <- function(kept, old, new, altered, most_bytes) {
  weigh <- function(names, most_nodes, but = NULL) {
    new_at <- new$globals$names %in% names
    old_at <- old$globals$names %in% names
    as_left <- weight_of(new$globals$values[new_at], most_nodes, but)
    copies <- join(copies_within(old, old_at), copies_within(new, new_at))
    held <- join(values_within(old, old_at, altered), copies)
    as_found <- weight_of(held, most_nodes, c(but, as_left$counted))
    list(bytes = c(as_found$bytes, as_left$bytes), counted = c(as_found$counted, as_left$counted))
  }
  indices <- which(kept$reasons == "")
  together <- weigh(kept$names[indices], NODES_WEIGHED)$bytes
  if (all(together <= most_bytes)) return(replace(kept, "bytes", list(together)))

  effort <- max(NODES_WEIGHED %/% length(indices), 300)
  weights <- lapply(kept$names[indices], weigh, effort)
  counted <- character()
  for (rank in order(vapply(weights, function(weight) max(weight$bytes), 0))) {
    index <- indices[[rank]]
    weight <- weights[[rank]]
    if (any(weight$counted %in% counted)) weight <- weigh(kept$names[[index]], effort, counted)
    if (all(kept$bytes + weight$bytes <= most_bytes)) {
      kept$bytes <- kept$bytes + weight$bytes
      counted <- c(counted, weight$counted)
    } else {
      kept$reasons[[index]] <- "It is too large for checkpoint_memory_mb."
    }
  }
  kept
}

weight_of <- function(values, most_nodes, but) {
  is_tiny <- function(x) {
    typeof(x) %in% c("logical", "integer", "double") && is.null(attributes(x)) && length(x) < 100L
  }
  if (all(vapply(values, is_tiny, NA))) list(bytes = 0) else footprint(values, most_nodes, but)
}

bindings_within <- function(state, at) {
  children <- unlist(state$globals$children[at])
  if (length(children)) lapply(state$scopes[scopes_within(state, children)], `[[`, "bindings")
}

# These variables' values, and the old values in those of their environments that were `altered`.
values_within <- function(state, at, altered) {
  all <- bindings_within(state, at)
  join(state$globals$values[at], lapply(all[names(all) %in% altered], `[[`, "values"))
}

copies_within <- function(state, at) {
  copies <- items_among(lapply(bindings_within(state, at), `[[`, "copies"))
  copies <- c(state$globals$copies[at], copies)
  lapply(copies[lengths(copies) > 0L], `[[`, "value")
}

# Also gives the names that are `waiting` for a later run to be undone.
undo_variables <- function(kept, of_later_runs) {
  names <- kept$names
  reasons <- kept$reasons
  unsure <- waiting <- character()
  if (any(reasons == "")) {
    # Variables may share an environment, so all is judged before anything is put back.
    has_moved <- reasons == "" & has_changed_since(kept)
    waiting <- intersect(names[has_moved], of_later_runs)
    reasons[has_moved] <- "It has changed since the run, so it was left alone."
    reasons[names %in% waiting] <- "A later run changed it too. Undo that run, then this one again."
    old <- narrowed(kept$old, names[reasons == ""])
    reasons[match(old$globals$names, names)] <- restore(old, kept$altered)
    added <- setdiff(names[reasons == ""], old$globals$names)
    rm(list = added, envir = globalenv())
    unsure <- intersect(old$globals$names[is_uncertain(old)], names[reasons == ""])
  }
  left <- which(reasons != "" & !is_internal(names))
  left <- left[order(as_utf8(names[left]), method = "radix")]
  reached <- listed(c(unsure, kept$unchecked$reached_unchecked))
  list(
    restored = listed(setdiff(names[reasons == ""], unsure)),
    not_restored = lapply(left, function(at) list(name = names[[at]], reason = reasons[[at]])),
    unchecked = c(reached, listed(kept$unchecked$other_unchecked)), reached = length(reached),
    waiting = waiting
  )
}

has_changed_since <- function(kept) {
  new <- kept$new
  changed <- changed_scopes(new)
  moved <- c(
    new$globals$names[!is_unchanged(new$globals, globalenv()) | leads_to(new, changed)],
    kept$old$globals$names[leads_to(kept$old, intersect(changed, kept$altered))],
    setdiff(global_names(), new$globals$names)
  )
  kept$names %in% moved
}

# For each variable, the reason why it is not as it was, or "".
restore <- function(old, altered) {
  attempt <- function(code) {
    tryCatch(
      {
        force(code)
        ""
      },
      error = function(error) paste("It could not be put back in full:", conditionMessage(error))
    )
  }
  scopes <- old$scopes[names(old$scopes) %in% altered]
  failures <- vapply(scopes, function(noted) attempt(restore_scope(noted)), "")
  bound <- global_names()
  reasons <- vapply(seq_along(old$globals$names), function(index) {
    binding <- slice(old$globals, index)
    attempt(restore_bindings(binding, globalenv(), bound[bound == binding$names]))
  }, "")
  for (key in names(failures)[failures != ""]) reasons[leads_to(old, key)] <- failures[[key]]
  differs <- !is_unchanged(old$globals, globalenv()) | leads_to(old, changed_scopes(old))
  reasons[reasons == "" & differs] <-
    "It is back, but something that it shares with another variable has changed since the run."
  reasons
}
