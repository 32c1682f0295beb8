# Keeps running code's plots and prompts out of the user's sight.

PROMPT_MESSAGE <- paste(
  "The code was stopped where it asked for input or entered the debugger,",
  "because nobody can answer in a silent evaluation. Put the answer in the code."
)

# Gives TRUE if `code` drew a plot. What it would draw on the screen goes to a device that shows
# nothing; else Ark would show it with the user's next command. File devices work as ever.
hide_plots <- function(code) {
  hidden <- integer()
  open_hidden <- function(...) {
    grDevices::pdf(NULL)
    grDevices::dev.control("enable")
    hidden <<- c(hidden, grDevices::dev.cur())
  }
  shown <- grDevices::dev.cur()
  if (is_screen(shown)) open_hidden()
  previous <- options(device = open_hidden)
  on.exit(if (identical(getOption("device"), open_hidden)) options(previous))
  code
  close_hidden(unique(hidden), shown)
}

is_screen <- function(device) {
  names(device) %in% c(".ark.graphics.device", grDevices::deviceIsInteractive())
}

close_hidden <- function(hidden, shown) {
  # The code may have closed one of ours, and opened a file under the same number.
  is_ours <- function(device) identical(baseenv()$.Devices[device], list("pdf"))
  hidden <- Filter(is_ours, hidden)
  current <- if (grDevices::dev.cur() %in% hidden) shown else grDevices::dev.cur()
  has_drawn <- vapply(hidden, function(device) {
    grDevices::dev.set(device)
    on.exit(grDevices::dev.off(device))
    length(grDevices::recordPlot()[[1L]]) > 0L
  }, NA)
  if (length(hidden) && current %in% grDevices::dev.list()) grDevices::dev.set(current)
  any(has_drawn)
}

PANE_NOTE <- "[Nothing was shown. Open it with positron_execute to see it.]\n"
PANE_CALLS <- c(
  "ps_view_data_frame", "ps_html_viewer", "ps_browse_url", "ps_ui_show_url", "ps_ui_navigate_to_file"
)

# `View`, help, widgets and pages all reach Positron's panes through one function of Ark's.
hide_panes <- function(code) {
  ark <- environment(utils::View)
  real <- ark$.ps.Call
  if (!is.function(real)) return(code)
  put <- function(call) {
    unlockBinding(".ps.Call", ark)
    assign(".ps.Call", call, ark)
    lockBinding(".ps.Call", ark)
  }
  on.exit(put(real))
  put(function(.NAME, ...) if (.NAME %in% PANE_CALLS) cat(PANE_NOTE) else real(.NAME, ...))
  code
}

# The condition is no error, so that `try` in a loop does not swallow it.
stop_at_prompt <- function(message) {
  stop(structure(list(message = message), class = c("positron_codex_prompt", "condition")))
}

REFUSAL <- bquote(.(stop_at_prompt)(.(PROMPT_MESSAGE)))

# Nobody can answer a prompt in silent code, and Ark never comes back from a debugger there.
refuse_prompts <- function(code) {
  was_debugging <- debuggingState(FALSE)
  on.exit(debuggingState(was_debugging))
  with_preludes(list(readline = REFUSAL, browser = REFUSAL, debugonce = REFUSAL), code)
}

# Nothing turns off the mark that `debugonce` left on a function, and only `inspect` shows it.
refuse_marked_functions <- function(statements) {
  functions <- functions_named_in(statements)
  if (!length(functions)) return()
  lines <- utils::capture.output(for (each in functions) .Internal(inspect(each, 0L, 0L)))
  if (any(grepl("^@\\S+ 03 CLOSXP .*STP", lines))) {
    stop_at_prompt(paste(
      "Nothing was run: the code may call a function that is marked with debugonce(),",
      "and nobody can answer the debugger in a silent evaluation."
    ))
  }
}

# Follows the user's own functions and methods, but not those of packages.
functions_named_in <- function(statements) {
  functions <- list()
  seen <- character()
  # The code need not name a method, nor the generics that print its value.
  dotted <- grep(".", names(globalenv()), fixed = TRUE, value = TRUE, useBytes = TRUE)
  methods_of <- function(generics) {
    unlist(lapply(sprintf("%s.", unique(generics)), function(start) dotted[startsWith(dotted, start)]))
  }
  named <- all.names(statements)
  waiting <- setdiff(c(named, methods_of(c(named, "print", "format"))), "")
  while (length(waiting)) {
    seen <- c(seen, waiting)
    is_global <- vapply(waiting, exists, NA, envir = globalenv(), inherits = FALSE)
    own <- Filter(function(name) !bindingIsActive(name, globalenv()), waiting[is_global])
    own <- only_closures(unforced(own, globalenv()))
    attached <- mget(waiting, parent.env(globalenv()), "function", list(NULL), inherits = TRUE)
    functions <- c(functions, own, only_closures(attached))
    named <- as.character(unlist(lapply(own, function(each) all.names(body(each)))))
    waiting <- setdiff(c(named, methods_of(named)), c(seen, ""))
  }
  functions
}

only_closures <- function(values) values[vapply(values, typeof, "") == "closure"]

# Ark itself refuses the other ways to read from the console, such as `menu`.
is_refused_prompt <- function(error) startsWith(conditionMessage(error)[1L], "Can't request input")
