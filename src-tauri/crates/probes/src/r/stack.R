# The frames of the debugger's prompt, or the calls of the last error. No promise is forced.

LONGEST_LINE <- 200L
# What R itself puts in a frame.
MACHINERY <- c("...", "*tmp*", ".Class", ".Generic", ".GenericCallEnv", ".GenericDefEnv", ".Group", ".Method")

stack <- function(at_prompt, numbers, name, limit) {
  if (!at_prompt) return(list(frames = error_frames()))
  calls <- as.list(sys.calls())
  scopes <- as.list(sys.frames())
  ours <- Position(function(call) ".AutoloadEnv" %in% all.names(call), calls)
  frames <- lapply(seq_len(ours - 1L), function(number) {
    scope <- scopes[[number]]
    next_call <- calls[[number + 1L]]
    # Our own call has the debugger's place, unless the kernel gave it one of its own.
    is_placed <- number < ours - 1L || identical(file_of(next_call), file_of(sys.function(number)))
    frame <- describe_call(number, calls[[number]], if (is_placed) next_call)
    frame$is_library <- is_in_package(sys.function(number))
    if (number %in% unlist(numbers)) frame$locals <- locals_page(scope, number, name, limit)
    frame
  })
  list(frames = frames)
}

error_frames <- function() {
  calls <- rev(as.list(get0(".Traceback", baseenv())))
  lapply(seq_along(calls), function(at) describe_call(at, calls[[at]], calls[at + 1L][[1L]]))
}

file_of <- function(x) attr(attr(x, "srcref", exact = TRUE), "srcfile")

is_in_package <- function(called) is.primitive(called) || isNamespace(topenv(environment(called)))

# A frame's place is where the next call was made.
describe_call <- function(number, call, next_call) {
  frame <- list(number = number, call = shorten(code_line(`attr<-`(call, "srcref", NULL)), LONGEST_LINE))
  place <- attr(next_call, "srcref", exact = TRUE)
  if (!inherits(place, "srcref")) return(frame)
  file <- attr(place, "srcfile")$filename
  code <- tryCatch(trimws(as_utf8(as.character(place))), error = function(error) NULL)
  c(frame, list(
    file = if (length(file) && nzchar(file)) as_utf8(file),
    line = place[[1L]],
    code = if (length(code)) shorten(paste(code, collapse = " "), LONGEST_LINE)
  ))
}

locals_page <- function(scope, number, name, limit) {
  bound <- if (!identical(scope, topenv(scope))) setdiff(ls(scope, all.names = TRUE), MACHINERY)
  if (is.null(name)) {
    nodes <- lapply(first_of(bound, limit), local_node, scope)
    return(list(variables = lapply(nodes, describe, SHORT_PREVIEW), total = length(bound)))
  }
  found <- match(name, as_utf8(as.character(bound)))
  if (is.na(found)) {
    fail("VARIABLE_NOT_FOUND", sprintf("Frame %d has no local `%s`.", number, name), name, bound)
  }
  parent <- local_node(bound[[found]], scope)
  children <- children_of(parent)
  nodes <- lapply(seq_len(min(children$count, limit)), children$node)
  list(
    parent = describe(parent, LONG_PREVIEW),
    variables = lapply(nodes, describe, SHORT_PREVIEW),
    total = children$count
  )
}

local_node <- function(name, scope) {
  is_missing <- !bindingIsActive(name, scope) &&
    identical(unname(unforced(name, scope)), list(quote(expr = )))
  if (is_missing) list(name = as_utf8(name), key = as_utf8(name), kind = "missing") else binding_node(name, scope)
}
