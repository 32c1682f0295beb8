# Ark reports neither the class of an error nor its line. For the length of one run R's `error`
# option notes both, unless the user has their own.

is_watching <- FALSE
noted <- NULL

watch <- function() {
  is_watching <<- TRUE
  noted <<- NULL
  if (is.null(getOption("error"))) options(error = note_error)
  NULL
}

note_error <- function() {
  # The app may never have come back.
  if (!is_watching || !is.null(noted)) return(unwatch())
  is_handler <- function(at) identical(sys.function(at), globalCallingHandlers()$error)
  handler <- sys.frame(Find(is_handler, seq_len(sys.nframe()), right = TRUE, nomatch = 0L))
  # By now the handler may have wrapped the error in one of rlang's.
  errors <- mget(c("base_cnd", "cnd"), handler, ifnotfound = list(NULL))
  error <- Find(function(error) inherits(error, "error"), errors)
  noted <<- list(
    class = if (!is.null(error)) class(error)[[1L]],
    line = attr(sys.calls()[[1L]], "srcref")[1L]
  )
  invisible()
}

unwatch <- function() {
  is_watching <<- FALSE
  hook <- getOption("error")
  if (is.call(hook) && identical(hook[[1L]], note_error)) options(error = NULL)
  invisible()
}

finish <- function(code) {
  unwatch()
  if (is.null(noted)) return(list(class = NULL))
  problem <- tryCatch(!is.expression(parse(text = code, keep.source = FALSE)), error = conditionMessage)
  if (isFALSE(problem)) return(noted)
  list(class = "parseError", line = line_of_parse_error(problem))
}
