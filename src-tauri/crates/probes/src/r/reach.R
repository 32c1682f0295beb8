# The names that a run's code mentions, itself or through the user's functions.

# With these, code can get at a variable without naming it.
INDIRECT <- c(
  "get", "get0", "mget", "eval", "evalq", "source", "sys.source", "ls", "objects", "eapply",
  "globalenv", ".GlobalEnv", "parent.frame", "do.call", "knit", "render"
)
MOST_FUNCTIONS_READ <- 500L

new_reach <- function(code) {
  statements <- tryCatch(parse(text = code, keep.source = FALSE), error = function(error) NULL)
  names <- unique(all.names(as.expression(statements)))
  # Every word counts a little: a name may be in a string, as in `glue("{total}")`.
  list2env(list(
    statements = length(statements), names = names, words = union(names, words_in(code)),
    functions = list(), is_indirect = any(INDIRECT %in% names)
  ))
}

words_in <- function(text) {
  as_utf8(as.character(unlist(strsplit(text, "[^\\w.\\x80-\\xff]+", perl = TRUE, useBytes = TRUE))))
}

# Adds what those of these functions mention that are the user's.
follow <- function(reach, functions, are_methods) {
  tops <- lapply(functions, function(f) topenv(environment(f), NULL))
  is_users <- vapply(tops, identical, NA, globalenv())
  room <- MOST_FUNCTIONS_READ - length(reach$functions)
  functions <- functions[is_users][seq_len(min(sum(is_users), room))]
  reach$functions <- c(reach$functions, functions)
  found <- unlist(lapply(functions, function(f) all.names(as.expression(c(formals(f), body(f))))))
  # The methods that R6 and Reference classes give every object use `get` on the object itself.
  reach$is_indirect <- reach$is_indirect || (!are_methods && any(INDIRECT %in% found))
  reach$names <- union(reach$names, found)
  reach$words <- union(reach$words, found)
}

# Those of `names` that the code reaches. Calling a generic reaches the user's methods for it, and
# any value may be printed.
reached_among <- function(names, reach) {
  is_reached <- names %in% reach$words
  dotted <- which(!is_reached & grepl(".", names, fixed = TRUE, useBytes = TRUE))
  generics <- c(reach$names, "print", "format")
  for (end in c("[.].*", "[.][^.]*$")) {
    is_reached[dotted[sub(end, "", names[dotted], useBytes = TRUE) %in% generics]] <- TRUE
  }
  is_reached
}

may_remove <- function(reach, names) {
  removes <- any(c("rm", "remove") %in% reach$words)
  reach$is_indirect || (removes && any(c(names, "list") %in% reach$words))
}
