# Looks at variables without running the code behind a promise or an active binding.

# The value of a global variable.
variable <- function(name) {
  name <- global_name(name)
  kind <- binding_kind(name, globalenv())
  if (kind != "value") {
    fail("UNSUPPORTED", sprintf(
      "`%s` is %s, so reading it would run code. Use positron_evaluate to read it.",
      as_utf8(name), if (kind == "promise") "a promise" else "an active binding"
    ))
  }
  globalenv()[[name]]
}

# The name as the session spells it, which differs from UTF-8 in some locales.
global_name <- function(name) {
  known <- names(globalenv())
  found <- match(name, as_utf8(known))
  if (is.na(found)) {
    fail("VARIABLE_NOT_FOUND", sprintf("There is no variable `%s`.", name), name, known)
  }
  known[[found]]
}

# "active binding", "promise", or "value" if reading it runs none of the user's code.
binding_kind <- function(name, scope) {
  if (bindingIsActive(name, scope)) return("active binding")
  held <- unforced(name, scope)
  is_pending <- typeof(held[[1L]]) == "promise" && !is_package_data(held) && !is_forced(held)
  if (is_pending) "promise" else "value"
}

# Like `mget`, but promises stay promises. `names` must hold no active binding.
unforced <- function(names, scope) .Internal(getVarsFromFrame(names, scope, FALSE))

promise_code <- function(held) {
  eval(quote(substitute(promise)), list2env(structure(held, names = "promise"), parent = baseenv()))
}

is_package_data <- function(held) {
  code <- promise_code(held)
  is.call(code) && identical(code[[1L]], quote(lazyLoadDBfetch))
}

# Base R tells this only in the serialised form: a promise has its environment until it is forced.
# A text connection assigns each line as it comes, so we can leave before the value is written.
is_forced <- function(held) {
  flags <- callCC(function(leave) {
    on_line <- function(lines = NULL) if (length(lines) == FLAGS_LINE) leave(lines[[FLAGS_LINE]])
    makeActiveBinding("lines", on_line, environment())
    connection <- textConnection("lines", "w", local = TRUE)
    on.exit(close(connection))
    serialize(unname(held), connection, ascii = TRUE, version = 3L)
  })
  bitwAnd(as.integer(flags), HAS_ENVIRONMENT) == 0L
}

FLAGS_LINE <- 9L
HAS_ENVIRONMENT <- 1024L

# The start of some code as text. `deparse` crashes R on deep nesting, and is slow on inlined data.
code_line <- function(code) {
  prune <- function(part, depth) {
    if (is.call(part) && depth > 0L) {
      parts <- as.list(unclass(part))
      return(as.call(lapply(parts[seq_len(min(length(parts), 50L))], prune, depth - 1L)))
    }
    if (is.call(part)) return(quote(...))
    is_data <- typeof(part) %in% c("list", "expression", "S4") ||
      (is.atomic(part) && length(unclass(part)) > 50L)
    if (is_data) as.name(sprintf("<%s>", class(part)[[1L]])) else part
  }
  trimws(as_utf8(deparse(prune(code, 40L), 200L, nlines = 1L)))
}

ELEMENT_BYTES <- c(raw = 1, logical = 4, integer = 4, double = 8, complex = 16, character = 32)

# Roughly the bytes that a value holds. Unlike `object.size` it reads only the first few texts of
# a vector, and it guesses the rest of a long list from the first `effort` items.
rough_size <- function(x, effort = 1000) {
  type <- typeof(x)
  if (type %in% names(ELEMENT_BYTES)) {
    count <- length(unclass(x))
    first <- if (type == "character") .subset(x, seq_len(min(count, 10L)))
    text_bytes <- if (length(first)) mean(nchar(first, "bytes", keepNA = FALSE)) else 0
    return(48 + count * (ELEMENT_BYTES[[type]] + text_bytes))
  }
  if (type != "list" && type != "S4") return(56)
  items <- if (type == "S4") attributes(x) else unclass(x)
  seen <- seq_len(min(length(items), effort))
  if (!length(seen)) return(48 + 64 * length(items))
  share <- max(0.9 * effort / length(seen) - 1, if (effort >= 100) 5 else 0)
  48 + length(items) * mean(vapply(items[seen], rough_size, 0, share, USE.NAMES = FALSE))
}
