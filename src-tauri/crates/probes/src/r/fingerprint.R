# A digest of all that an object holds, which is the same in any process for an equal object.

# They tell where a text stood, or are a data.table's own bookkeeping.
NOT_OF_A_VALUE <- c("srcref", "srcfile", "wholeSrcref", ".internal.selfref")
CHUNK <- 1e6

describe_setting <- function() {
  environment <- Sys.getenv()
  list(
    program = file.path(R.home("bin"), "R"),
    folder = getwd(),
    libraries = as.list(.libPaths()),
    environment = json_object(names(environment), json_strings(as.character(environment)))
  )
}

fingerprints <- function(names) {
  known <- names(globalenv())
  lapply(known[match(as.character(names), as_utf8(known))], function(name) {
    if (is.na(name)) return(list(kind = "absent"))
    unknown <- function(why) list(kind = "unknown", text = substr(conditionMessage(why), 1L, 200L))
    tryCatch(fingerprint_of(variable(name)), error = unknown, positron_codex_failure = unknown)
  })
}

# Base R 4.2 has a digest only of files. `serialize` would tell how the memory is laid out.
fingerprint_of <- function(x) {
  seen <- new.env()
  path <- tempfile()
  file <- file(path, "wb")
  on.exit({
    close(file)
    unlink(path)
  })
  # A full disk is only a warning, and would make all objects look alike.
  withCallingHandlers(warning = function(warning) stop(conditionMessage(warning)), {
    write_value(x, file, seen)
    size <- seek(file)
    flush(file)
  })
  if (file.size(path) != size) stop("the disk is full")
  kind <- if (is.null(attr(seen, "has_global"))) "digest" else "code"
  list(kind = kind, text = unname(tools::md5sum(path)))
}

write_value <- function(x, file, seen) {
  put <- function(...) writeBin(as.character(c(...)), file)
  put_all <- function(items) {
    put(length(items), as_utf8(as.character(names(items))))
    for (at in seq_along(items)) {
      if (identical(items[[at]], quote(expr = ))) put("") else write_value(items[[at]], file, seen)
    }
  }
  type <- typeof(x)
  put(type)
  switch(type,
    "NULL" = , S4 = , object = NULL,
    logical = , integer = , double = , complex = , raw = , character = write_vector(x, file),
    symbol = put(as.character(x)),
    list = , expression = , pairlist = put_all(as.list(unclass(x))),
    # The last part of a function's definition is its place in the text.
    language = {
      parts <- as.list(unclass(x))
      put_all(if (identical(parts[[1L]], quote(`function`))) parts[1:3] else parts)
    },
    closure = put_all(list(formals(x), body(x), environment(x))),
    builtin = , special = put(deparse(x)),
    environment = {
      address <- format.default(x)
      if (identical(x, globalenv())) attr(seen, "has_global") <- TRUE
      if (is_shared(x)) return(put(environmentName(x)))
      if (!is.null(seen[[address]])) return(put(seen[[address]]))
      seen[[address]] <- length(seen)
      put_all(c(bindings_of(x), parent.env(x)))
    },
    stop(sprintf("it holds an %s, which has no value to compare", type))
  )
  held <- attributes(x)
  left_out <- c(NOT_OF_A_VALUE, if (inherits(x, "data.table")) "index")
  # What readr notes of a file's faults is behind a pointer.
  if (inherits(x, "spec_tbl_df")) left_out <- c(left_out, "problems")
  put_all(held[sort(setdiff(as.character(names(held)), left_out), method = "radix")])
}

write_vector <- function(x, file) {
  count <- length(unclass(x))
  writeBin(as.double(count), file)
  for (start in seq_len(ceiling(count / CHUNK)) * CHUNK - CHUNK) {
    part <- .subset(x, (start + 1):min(start + CHUNK, count))
    attributes(part) <- NULL
    # NA has more than one pattern of bits, and is written as a text is.
    if (is.character(part) || is.double(part)) {
      writeBin(as.raw(is.na(part) + if (is.double(part)) is.nan(part) else 0L), file)
      part <- part[!is.na(part)]
    }
    writeBin(if (is.character(part)) as_utf8(part) else part, file, useBytes = TRUE)
  }
}

is_shared <- function(scope) {
  any(vapply(list(globalenv(), baseenv(), emptyenv()), identical, NA, scope)) ||
    isNamespace(scope) || startsWith(environmentName(scope), "package:")
}

# No promise is forced, and no active binding is read.
bindings_of <- function(scope) {
  names <- sort(ls(scope, all.names = TRUE, sorted = FALSE), method = "radix")
  structure(names = names, lapply(names, function(name) {
    if (name == "...") return(eval(quote(substitute(list(...))), scope))
    switch(binding_kind(name, scope),
      "active binding" = activeBindingFunction(name, scope),
      promise = promise_code(unforced(name, scope)),
      mget(name, scope)
    )
  }))
}
