# The private store: it holds our programs, calls them, and keeps the last answer.
# Its parent is the base environment, so that no global of the user's can mask a function.

programs <- list()
parked <- NULL
session <- NULL

answer <- function(id, request) {
  parked <<- NULL
  met_invalid_text <<- FALSE
  suspendInterrupts({
    session <<- switch_settings(OUR_SETTINGS)
    on.exit(switch_settings(session))
    reply <- tryCatch(
      allowInterrupts(to_json(dispatch(from_json(request)))),
      positron_codex_failure = function(failure) to_json(list(error = unclass(failure))),
      error = function(error) failure_json("FAILED", paste("R said:", conditionMessage(error))),
      interrupt = function(interrupt) failure_json("INTERRUPTED", "R was interrupted.")
    )
    parked <<- list(id = id, reply = json_as_ascii(reply))
  })
  parked$reply
}

# Compiling our functions would cost more time than it saves, and `sprintf` obeys LC_NUMERIC.
OUR_SETTINGS <- list(jit_level = 0L, numeric_locale = "C")

# Gives the settings that held before.
switch_settings <- function(settings) {
  locale <- Sys.getlocale("LC_NUMERIC")
  if (locale != settings$numeric_locale) {
    suppressWarnings(Sys.setlocale("LC_NUMERIC", settings$numeric_locale))
  }
  list(jit_level = compiler::enableJIT(settings$jit_level), numeric_locale = locale)
}

# Runs `code` with the session's own settings, and keeps what it changes in them.
as_the_user <- function(code) {
  switch_settings(session)
  on.exit(session <<- switch_settings(OUR_SETTINGS))
  code
}

collect <- function(id) if (identical(parked$id, id)) parked$reply else ""

dispatch <- function(request) {
  for (program in request$programs) {
    if (!is.null(program$source)) install(program)
  }
  is_current <- function(program) identical(programs[[program$name]]$version, program$version)
  missing <- Filter(Negate(is_current), request$programs)
  if (length(missing)) return(list(missing = lapply(missing, `[[`, "name")))
  scope <- programs[[request$program]]$scope
  run <- function() do.call(scope[[request$`function`]], request$arguments)
  list(value = if (isTRUE(scope$RUNS_USER_CODE)) run() else quietly(run()))
}

# A program sees its own names, then those of the programs that it needs, then the store's.
install <- function(program) {
  imports <- new.env(parent = parent.env(environment()))
  for (name in program$needs) list2env(as.list(programs[[name]]$scope), imports)
  scope <- new.env(parent = imports)
  eval(parse(text = program$source, keep.source = FALSE), scope)
  programs[[program$name]] <<- list(version = program$version, scope = scope)
}

quietly <- function(code) {
  withCallingHandlers(code,
    warning = function(warning) tryInvokeRestart("muffleWarning"),
    message = function(message) tryInvokeRestart("muffleMessage")
  )
}

# Ends the probe with one of our error codes. The app offers the names `among` near to `wanted`.
fail <- function(code, message, wanted = "", among = character()) {
  among <- as.list(among[seq_len(min(length(among), 10000L))])
  failure <- list(code = code, message = message, wanted = wanted, among = among)
  stop(structure(failure, class = c("positron_codex_failure", "condition")))
}

failure_json <- function(code, message) {
  to_json(list(error = list(code = code, message = substr(as_utf8(message), 1L, 2000L))))
}
