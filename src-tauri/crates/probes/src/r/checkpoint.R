# What a run changed in the session, and taking it back.

MOST_VARIABLES <- 20000L
MOST_RUNS <- 100L
WATCHER <- "positron_codex_checkpoint"
# More than the app itself sends around a run.
SPARE_STATEMENTS <- 10L

pending <- NULL
runs <- list()
# The last answer of `finish`, which is asked for again if it was lost on the way.
finished <- list()

take <- function(run_id, code, memory_mb) {
  abandon(pending$run_id)
  trim_runs(memory_mb)
  if (length(globalenv()) > MOST_VARIABLES) {
    return("The session has too many variables for a checkpoint.")
  }
  reach <- new_reach(code)
  before <- take_snapshot(reach, holds_large = memory_mb > 0)
  pending <<- list(run_id = run_id, reach = reach, before = before, session = read_session_state())
  addTaskCallback(watch, name = WATCHER)
  NULL
}

# The app may never come back for a checkpoint, so it lets go of the values once the user has run
# code. Ark does not show a callback the statement, so we count them and look at what has gone.
watch <- function(...) {
  if (is.null(pending$before)) return(FALSE)
  try(silent = TRUE, {
    reach <- pending$reach
    reach$statements <- reach$statements - 1L
    names <- pending$before$state$globals$names
    gone <- names[!names %in% bound_names(globalenv())]
    if (reach$statements < -SPARE_STATEMENTS || (length(gone) && !may_remove(reach, gone))) {
      before <- pending$before
      pending <<- pending["run_id"]
      pending$settled <<- quietly(report(before, compare(before)))
    }
  })
  !is.null(pending$before)
}

abandon <- function(run_id) {
  if (identical(pending$run_id, run_id)) {
    pending <<- NULL
    removeTaskCallback(WATCHER)
  }
  NULL
}

finish <- function(run_id, memory_mb) {
  if (is.null(finished[[run_id]])) {
    taken <- if (identical(pending$run_id, run_id)) pending
    abandon(run_id)
    answer <- if (is.null(taken$before)) taken$settled else conclude(taken, memory_mb)
    if (is.null(answer)) fail("FAILED", "Other code ran in between.")
    finished <<- structure(list(answer), names = run_id)
  }
  finished[[run_id]]
}

conclude <- function(taken, memory_mb) {
  state <- state_changes(taken$session, taken$reach)
  difference <- compare(taken$before)
  kept <- if (memory_mb > 0) keep(taken$before, difference, memory_mb * 2^20)
  has_variables <- any(kept$reasons == "" & !is_internal(as.character(kept$names)))
  if (has_variables || (memory_mb > 0 && length(state))) {
    run <- list(variables = kept, state = state, has_variables = has_variables, bytes = kept$bytes)
    runs[taken$run_id] <<- list(run)
  }
  dropped <- trim_runs(memory_mb)
  c(report(taken$before, difference), list(
    state_changes = listed(as.character(names(state))), undoable = !is.null(runs[[taken$run_id]]),
    held_bytes = round(sum(kept$bytes[1L])), dropped = as.list(dropped)
  ))
}

trim_runs <- function(memory_mb) {
  total <- function() rowSums(vapply(runs, function(run) run$bytes, c(0, 0)))
  most <- if (memory_mb > 0) MOST_RUNS else 0L
  all <- names(runs)
  while (length(runs) > most || any(total() > memory_mb * 2^20)) runs[[1L]] <<- NULL
  setdiff(all, names(runs))
}

forget <- function(run_id) {
  runs[[run_id]] <<- NULL
  gc(verbose = FALSE)
  NULL
}

undo <- function(run_id, state) {
  run <- runs[[run_id]]
  if (is.null(run)) {
    why <- "Its old values are gone: later runs took their room, or the session restarted."
    fail("NOTHING_TO_UNDO", why)
  }
  # The seed goes back with the variables that were drawn from it.
  is_wanted <- state | (names(run$state) == "random_seed" & run$has_variables)
  left <- run$state[!is_wanted]
  later <- runs[-seq_len(match(run_id, names(runs)))]
  of_later_runs <- unlist(lapply(later, function(run) run$variables$names))
  suspendInterrupts({
    undone <- if (!is.null(run$variables)) undo_variables(run$variables, of_later_runs)
    waits <- length(undone$waiting) > 0L
    rest <- list(state = left, has_variables = waits, bytes = if (waits) run$bytes else c(0, 0))
    if (waits) {
      waiting <- list(undone$waiting, character(length(undone$waiting)))
      rest["variables"] <- list(replace(run$variables, c("names", "reasons"), waiting))
    }
    runs[run_id] <<- if (waits || length(left)) list(rest)
    reasons <- vapply(run$state[is_wanted], put_back, "")
  })
  failed <- if (state) names(reasons)[reasons != ""]
  failed <- lapply(failed, function(name) list(name = name, reason = reasons[[name]]))
  undone$not_restored <- c(undone$not_restored, failed)
  undone$waiting <- NULL
  c(undone, list(
    waits = waits,
    state_restored = listed(as.character(names(reasons)[reasons == ""])),
    state_left = listed(as.character(names(left)))
  ))
}
