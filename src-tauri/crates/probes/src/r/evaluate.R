# Runs the agent's code in the global environment, out of the user's sight.

RUNS_USER_CODE <- TRUE
MOST_FRAMES <- 200L
PLOT_NOTE <- "[The plot was not shown. Draw it with positron_execute to see it.]\n"

# Printing these opens a pane or starts a server.
SHOWN_ELSEWHERE <- c(
  "htmlwidget", "shiny.appobj", "help_files_with_topic", "hsearch", "packageInfo", "packageIQR",
  "vignette"
)

evaluate <- function(code, limit, returns) {
  reply <- new.env()
  place <- new.env()
  printed <- list(text = "", truncated = FALSE)
  encoded <- list(json = NULL, truncated = FALSE)
  # Only the steps under `attempt` can be interrupted, so what we divert is always put back.
  suspendInterrupts({
    has_drawn <- hide_plots(hide_panes(refuse_prompts(on_own_stream(code, {
      output <- capture(last <- attempt(reply, limit, run(code, limit, returns == "text", place)))
      if (returns != "json" && isTRUE(last$visible)) {
        printed <- capture(attempt(reply, limit, as_the_user(print_value(last$value, limit))))
      }
      if (returns != "text" && !is.null(last) && !length(reply)) {
        encoded <- attempt(reply, limit, quietly(encode_or_name(last$value, limit)))
      }
    }))))
  })
  c(as.list(reply), list(
    error_line = if (!is.null(reply$error)) line_reached(code, place, reply$error),
    result = encoded$json,
    text = sub("\n$", "", printed$text),
    output = paste0(output$text, if (has_drawn) PLOT_NOTE),
    has_invalid_text = met_invalid_text,
    truncated = output$truncated || printed$truncated || isTRUE(encoded$truncated)
  ))
}

run <- function(code, limit, prints_every_value, place) {
  code <- gsub("\r\n", "\n", code, fixed = TRUE)
  statements <- tryCatch(
    parse(text = code, keep.source = isTRUE(getOption("keep.source")), encoding = "UTF-8"),
    error = function(error) stop(errorCondition(conditionMessage(error), class = "parseError"))
  )
  refuse_marked_functions(statements)
  sink <- stdout()
  on.exit(hand_back(all.names(statements), sink))
  on.exit(take_print_mark(NULL), add = TRUE)
  last <- list(value = NULL, visible = FALSE)
  as_the_user(for (index in seq_along(statements)) {
    if (prints_every_value && last$visible) print_value(last$value, limit)
    take_print_mark(NULL)
    place$statement <- index
    last <- withVisible(eval(statements[[index]], globalenv()))
    if (take_print_mark(last$value)) last$visible <- FALSE
  })
  last["value"] <- list(original_of(last$value))
  last
}

line_reached <- function(code, place, error) {
  if (is.null(place$statement)) return(line_of_parse_error(error$message))
  code <- gsub("\r\n", "\n", code, fixed = TRUE)
  statements <- quietly(parse(text = code, keep.source = TRUE, encoding = "UTF-8"))
  attr(statements, "srcref")[[place$statement]][[1L]]
}

# After `:=`, data.table marks a table to skip its next printing, which could be the user's.
# Removes the mark, and tells whether `value` had it.
take_print_mark <- function(value) {
  isNamespaceLoaded("data.table") && !data.table::shouldPrint(value)
}

# What the code assigned may be one of our stand-ins, or the connection that is about to close.
hand_back <- function(names, sink) {
  names <- intersect(names, names(globalenv()))
  names <- Filter(function(name) !bindingIsActive(name, globalenv()), names)
  held <- unforced(names, globalenv())
  for (name in names[vapply(held, typeof, "") %in% c("closure", "integer")]) {
    is_sink <- identical(held[[name]], sink)
    if ((is_sink || is_stand_in(held[[name]])) && !bindingIsLocked(name, globalenv())) {
      assign(name, if (is_sink) getConnection(1L) else original_of(held[[name]]), globalenv())
    }
  }
}

TOP_CALL <- quote(eval(statements[[index]], globalenv()))

# Gives the value of `step`; or NULL, having noted in `reply` what stopped it.
attempt <- function(reply, limit, step) {
  calls <- list()
  note <- function(...) {
    list2env(list(...), reply)
    NULL
  }
  note_prompt <- function(message) {
    note(input_requested = TRUE, error = list(name = "InputRequested", message = message))
  }
  tryCatch(
    withCallingHandlers(allowInterrupts(step),
      error = function(error) calls <<- frames(),
      message = show_message,
      warning = show_warning
    ),
    positron_codex_prompt = function(prompt) note_prompt(prompt$message),
    interrupt = function(interrupt) note(interrupted = TRUE),
    error = function(error) {
      if (isTRUE(is_refused_prompt(error))) return(note_prompt(PROMPT_MESSAGE))
      message <- as_utf8(paste(conditionMessage(error), collapse = "\n"))
      message <- cut_middle(gsub(REDIRECTION, "", message), limit)
      note(error = list(name = class(error)[[1L]], message = message, traceback = calls))
    }
  )
}

show_message <- function(message) {
  if (is.null(findRestart("muffleMessage"))) return()
  cat(conditionMessage(message), file = stderr(), sep = "")
  invokeRestart("muffleMessage")
}

show_warning <- function(warning) {
  level <- getOption("warn", 0L)
  if (level >= 2L || is.null(findRestart("muffleWarning"))) return()
  call <- conditionCall(warning)
  place <- if (!is.null(call) && !identical(call, TOP_CALL)) paste(" in", one_line(call))
  if (level >= 0L) {
    cat("Warning", place, ": ", conditionMessage(warning), "\n", file = stderr(), sep = "")
  }
  invokeRestart("muffleWarning")
}

# The calls between our `eval` and our handler. One that a package makes has the name of a package
# in front, as in rlang's backtraces, which is how the app tells it from the user's.
frames <- function() {
  calls <- as.list(sys.calls())
  parents <- sys.parents()
  top <- max(which(vapply(calls, identical, NA, TOP_CALL)), 0L)
  shown <- if (top) setdiff(seq_len(length(calls) - 2L), seq_len(top))
  shown <- Filter(function(at) !identical(calls[[at]][[1L]], quote(.handleSimpleError)), shown)
  package_at <- function(at) {
    scope <- if (at > top) topenv(environment(sys.function(at)))
    if (isNamespace(scope)) getNamespaceName(scope)
  }
  line <- function(at) {
    text <- one_line(calls[[at]])
    is_method <- exists(".Generic", sys.frame(at), inherits = FALSE)
    is_theirs <- length(package_at(at)) && (is_method || length(package_at(parents[[at]])))
    if (is_theirs && !grepl("^[[:alnum:].]+::", text)) paste0(package_at(at), "::", text) else text
  }
  numbers <- seq_along(shown)
  is_kept <- numbers <= MOST_FRAMES / 2 | numbers > length(shown) - MOST_FRAMES / 2
  lines <- sprintf("%d. %s", numbers[is_kept], vapply(shown[is_kept], line, ""))
  gap <- if (!all(is_kept)) sprintf("[... %d frames left out ...]", sum(!is_kept))
  as.list(append(lines, gap, MOST_FRAMES / 2))
}

one_line <- function(call) substr(code_line(call), 1L, 200L)

print_value <- function(value, limit) {
  if (inherits(value, SHOWN_ELSEWHERE)) return(cat(as_text(value)))
  previous <- options(max.print = min(getOption("max.print", 99999L), limit))
  on.exit(options(previous))
  tryCatch(
    # From the global environment, where the user's own print methods are.
    eval(quote(base::print(x)), list(x = value), globalenv()),
    stackOverflowError = function(error) cat("\n[It is nested too deeply to print.]")
  )
}

encode_or_name <- function(value, limit) {
  tryCatch(encode(value, limit), error = function(error) encode(as_text(value), limit))
}
