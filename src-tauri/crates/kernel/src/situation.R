# `release` takes back what interrupts.R and console_guard.R set.
function(release) {
  if (release && inherits(getOption("interrupt"), "positron_codex")) {
    options(interrupt = NULL)
  }
  guard <- .AutoloadEnv$.positron_codex_console
  if (release && !is.null(guard)) guard$lift()
  paste(is.null(findRestart("browser")), getwd())
}
