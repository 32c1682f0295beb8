# Runs a script in a fresh interpreter, and says what it made. Never sent to a live session.

RUNS_USER_CODE <- TRUE

replay <- function(script, names, libraries, progress) {
  .libPaths(as.character(libraries))
  options(device = function(...) grDevices::pdf(NULL))
  failures <- list()
  fail_at <- function(line) function(error) {
    message <- substr(as_utf8(conditionMessage(error)), 1L, 500L)
    failures[[length(failures) + 1L]] <<- list(line = line, message = message)
    NULL
  }
  parsed <- tryCatch(error = fail_at(1L), {
    places <- attr(parse(text = script, keep.source = TRUE, encoding = "UTF-8"), "srcref")
    parse(text = script, keep.source = FALSE, encoding = "UTF-8")
  })
  for (at in seq_along(parsed)) {
    line <- places[[at]][[7L]]
    cat(line, file = progress)
    # A file that cannot be opened says why only in a warning.
    warned <- NULL
    tryCatch(
      withCallingHandlers(as_the_user(run_statement(parsed[[at]])), warning = function(warning) {
        warned <<- conditionMessage(warning)
      }),
      error = function(error) {
        fail_at(line)(simpleError(paste(c(conditionMessage(error), warned), collapse = ": ")))
      }
    )
  }
  list(failures = failures, fingerprints = quietly(fingerprints(names)))
}

run_statement <- function(statement) {
  result <- withVisible(eval(statement, globalenv()))
  if (result$visible) eval(quote(base::print(x)), list(x = result$value), globalenv())
}
