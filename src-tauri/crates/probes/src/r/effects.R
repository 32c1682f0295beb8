# What a statement reads and writes, from its text alone. A doubt counts as a yes.
# The fields are described in `script.rs`.

LONGEST_PATH <- 500L
STREAM <- "r"
# What is done when a function is called, if its body does it.
OUTWARD <- words("
  reads draws surely_draws seeds reads_files writes_files texts hints packages is_setting
  reads_anything binds_anything
")

# `own` are the functions that the whole history defines.
effects_of <- function(statement, own) {
  walk <- new_walk(own, character())
  visit(statement, walk, is_discarded = TRUE)
  if (callee_of(statement) %in% c("rm", "remove") && length(walk$removal)) return(walk$removal)
  found <- walk$found
  found$binds <- walk$bound
  found$may_bind <- setdiff(c(found$may_bind, walk$outer), walk$bound)
  # A value may hold any reference that went into it.
  found$shares <- setdiff(found$reads, walk$called)
  # A model's formula is looked at again when the model is refitted.
  if (isTRUE(walk$has_formula)) note(walk$later, "reads", found$shares)
  plain <- function(fields) {
    fields <- Filter(length, as.list(fields))
    fields <- lapply(fields, function(it) if (is.logical(it)) TRUE else as.list(it))
    if (length(fields)) fields
  }
  c(plain(found), list(later = plain(walk$later)))
}

new_walk <- function(own, bound) {
  list2env(list(own = own, bound = bound, found = new.env(), later = new.env()))
}

note <- function(fields, key, values = TRUE) {
  if (length(values)) fields[[key]] <- unique(c(fields[[key]], unname(values)))
}

parts_of <- function(call) Filter(function(part) !identical(part, quote(expr = )), as.list(call))

callee_of <- function(call) {
  head <- if (is.call(call)) call[[1L]]
  if (is.call(head) && callee_of(head) %in% c("::", ":::")) head <- head[[3L]]
  if (is.name(head) || is.character(head)) as.character(head)[[1L]] else ""
}

# In the order of evaluation, so that a name that was just bound is not read.
visit <- function(code, walk, is_discarded = FALSE) {
  if (is.name(code)) return(read_name(as.character(code), walk))
  if (is.character(code)) return(read_text(code, walk))
  if (!is.call(code)) return()
  parts <- parts_of(code)[-1L]
  name <- callee_of(code)
  switch(name,
    "<-" = , "=" = , "<<-" = visit_assignment(parts[[1L]], parts[[2L]], name == "<<-", walk),
    "%<>%" = visit_assignment(parts[[1L]], call("%>%", parts[[1L]], parts[[2L]]), FALSE, walk),
    "{" = for (at in seq_along(parts)) visit(parts[[at]], walk, is_discarded || at < length(parts)),
    "if" = {
      visit(parts[[1L]], walk)
      ends <- lapply(parts[-1L], function(part) branch(walk, visit(part, walk, is_discarded)))
      if (length(ends) == 2L) walk$bound <- intersect(ends[[1L]], ends[[2L]])
    },
    "for" = branch(walk, {
      visit(parts[[2L]], walk)
      bind(as.character(parts[[1L]]), walk)
      visit(parts[[3L]], walk, TRUE)
    }),
    "while" = , "repeat" = branch(walk, for (part in parts) visit(part, walk, TRUE)),
    "function" = defer(code, walk, walk$later),
    "$" = , "@" = visit(parts[[1L]], walk),
    "::" = , ":::" = note(walk$found, "packages", as.character(parts[[1L]])),
    "%>%" = , "%T>%" = {
      step <- if (is.call(parts[[2L]])) as.list(parts[[2L]]) else parts[2L]
      is_braced <- callee_of(parts[[2L]]) %in% c("{", "(", "function", "::", "$")
      if (is_braced) step <- parts[2L]
      visit(as.call(append(step, parts[1L], 1L)), walk, is_discarded)
    },
    visit_call(code, name, parts, walk, is_discarded)
  )
}

# Code that may not run. Gives what is bound if it does.
branch <- function(walk, code) {
  before <- walk$bound
  force(code)
  on.exit(walk$bound <- before)
  walk$bound
}

bind <- function(name, walk) {
  walk$bound <- union(walk$bound, name)
  note(walk$found, "may_bind", name)
}

read_name <- function(name, walk) {
  note(walk$found, "reads", setdiff(name, walk$bound))
  if (".Last.value" %in% name) note(walk$found, "hints", "last_value")
  if (".GlobalEnv" %in% name) note(walk$found, "reads_anything")
  # It may be handed to a function that calls it.
  if (any(name %in% DRAWING)) note(walk$found, "draws", STREAM)
}

read_text <- function(text, walk) {
  if (is.na(text) || !validUTF8(text)) return()
  if (grepl("^(https?|s3|gs|ftp)://", text)) return(note(walk$found, "hints", "network"))
  if (nzchar(text) && nchar(text, "bytes") <= LONGEST_PATH) note(walk$found, "texts", text)
  # A template, a formula or `do.call` can name a variable.
  named <- if (grepl("[{~]", text)) strsplit(text, "[^[:alnum:]._]+")[[1L]]
  read_name(c(named[nzchar(named)], intersect(text, walk$own)), walk)
}

visit_assignment <- function(target, value, is_outer, walk) {
  visit(value, walk)
  is_whole <- !is.call(target)
  if (!is_whole) branch(walk, visit(target, walk))
  while (is.call(target) && length(target) > 1L) {
    read_name(paste0(callee_of(target), "<-"), walk)
    target <- target[[2L]]
  }
  name <- if (is.call(target)) "" else as.character(target)
  if (name %in% c("", ".GlobalEnv", ".Random.seed")) {
    for (flag in c("is_setting", "binds_anything")) note(walk$found, flag)
  } else if (is_outer) {
    walk$outer <- c(walk$outer, name)
  } else if (is_whole) {
    bind(name, walk)
  } else {
    note(walk$found, "may_bind", name)
  }
  if (!is_whole) note(walk$found, "changes", name)
  # A method is called without being named, and so is an operator.
  is_method <- grepl("[^.]\\.[^.]", name) && callee_of(value) == "function"
  if (is_method && is_generic(sub("\\..*", "", name), walk)) note(walk$found, "is_setting")
}

is_generic <- function(start, walk) {
  start %in% c(walk$own, "as", "is", "all", "Ops", "Math", "Summary") ||
    nzchar(start) && is_plain(start, NULL)
}

# Notes what a function does outside itself when it is called.
defer <- function(definition, walk, into) {
  parameters <- names(definition[[2L]])
  inner <- new_walk(walk$own, parameters)
  for (part in c(parts_of(definition[[2L]]), definition[[3L]])) visit(part, inner)
  local <- c(parameters, setdiff(inner$found$may_bind, inner$found$reads))
  for (found in list(inner$found, inner$later)) {
    for (key in OUTWARD) note(into, key, found[[key]][!found[[key]] %in% local | key != "reads"])
    note(into, "changes", setdiff(found$changes, local))
    if (any(found$changes %in% local) || length(found$changes_arguments)) {
      note(into, "changes_arguments")
    }
    if (length(found$is_reference)) note(into, "is_reference")
  }
  note(into, "may_bind", c(inner$outer, setdiff(inner$later$may_bind, local)))
  note(into, "shares", setdiff(inner$found$reads, c(local, inner$called)))
  if (length(inner$later) || isTRUE(inner$has_formula)) note(into, "makes_code")
  # A function that it gives keeps its variables, and may change them.
  if (length(inner$later$may_bind) || length(intersect(inner$later$changes, local))) {
    note(into, "is_reference")
  }
  if (any(inner$outer %in% walk$bound)) note(walk$found, "is_reference")
}

visit_call <- function(code, name, arguments, walk, is_discarded) {
  head <- code[[1L]]
  package <- if (is.call(head) && nzchar(name)) as.character(head[[2L]])
  if (name %in% NEVER_KEPT && !name %in% walk$own) return()
  if (name %in% c("rm", "remove") && visit_removal(arguments, walk)) return()
  if (name %in% ATTACHING && length(arguments) && !is.call(arguments[[1L]])) {
    note(walk$found, "packages", as.character(arguments[[1L]]))
    if (is.null(arguments$character.only)) arguments <- arguments[-1L]
  }
  if (callee_of(head) == "function") defer(head, walk, walk$found) else visit(head, walk)
  if (is.name(head)) walk$called <- c(walk$called, name)
  # An argument may never be evaluated, or be so in another scope.
  branch(walk, for (argument in arguments) {
    is_function <- callee_of(argument) == "function"
    if (is_function) defer(argument, walk, walk$found)
    if (!is_function || !name %in% APPLYING) {
      visit(argument, walk, is_discarded && name %in% PASSING || name == "local")
    }
  })
  is_own <- is.null(package) && name %in% walk$own
  is_known <- nzchar(name) && is_plain(name, package)
  given <- unique(unlist(lapply(arguments, all.vars)))
  if (!is_known || name %in% c(CHANGING, BINDS_ANYTHING)) {
    note(walk$found, "changes", c(all.vars(call("(", head)), if (!is_own) given))
  }
  if (!is_known && !is_own && !name %in% DRAWING) {
    note(walk$found, "draws", STREAM)
    note(walk$found, "is_reference")
    is_for_effect <- is_discarded && nzchar(name) && !grepl(FILE_WRITER, name)
    if (is_for_effect && name != "ggsave" && !grepl(CHANGES_FIRST, name)) {
      note(walk$found, "is_setting")
    }
  }
  note_by_name(name, arguments, walk)
  note_files(name, arguments, walk$found)
}

note_by_name <- function(name, arguments, walk) {
  found <- walk$found
  first <- if (length(arguments)) arguments[[1L]]
  if (name %in% c("~", "quote", "bquote", "expression", "aes")) walk$has_formula <- TRUE
  if (name %in% c(DRAWING, MAY_DRAW)) note(found, "draws", STREAM)
  # A plot draws its numbers each time that it is printed.
  if (any(grepl(DRAWS_WHEN_SHOWN, c(name, unlist(Filter(is.character, arguments)))))) {
    for (fields in list(found, walk$later)) note(fields, "draws", STREAM)
  }
  if (name %in% DRAWING) note(found, "surely_draws", STREAM)
  if (name == "set.seed") note(found, "seeds", STREAM)
  if (name == "set.seed" && length(arguments) > 1L) note(found, "is_setting")
  if (name == "set.seed" && is.null(first)) note(found, "hints", "unseeded")
  if (is.character(first) && name %in% c("assign", "exists", "get", "get0")) {
    if (name == "assign") walk$outer <- c(walk$outer, first) else read_name(first, walk)
    return()
  }
  if (name %in% c(SETTING, BINDS_ANYTHING)) note(found, "is_setting")
  if (name %in% BINDS_ANYTHING) note(found, "binds_anything")
  if (name %in% READS_ANYTHING) note(found, "reads_anything")
  if (name %in% MAKES_REFERENCE) note(found, "is_reference")
  if (name %in% CLOCK) note(found, "hints", "clock")
  if (name %in% NETWORK) note(found, "hints", "network")
  if (name == "data") {
    named <- Filter(Negate(is.call), arguments[!nzchar(names(arguments) %or% "")])
    note(found, "may_bind", vapply(named, as.character, ""))
    note(found, "is_setting")
  }
  is_update <- name == "[" && any(vapply(arguments, callee_of, "") %in% c(":=", "let"))
  if (is_update || grepl(CHANGES_FIRST, name)) {
    changed <- all.vars(call("(", first))[1L]
    for (key in c("changes", "may_bind")) note(found, key, changed[!is.na(changed)])
    note(found, "is_reference")
  }
}

`%or%` <- function(value, otherwise) if (is.null(value)) otherwise else value

note_files <- function(name, arguments, found) {
  is_writer <- grepl(FILE_WRITER, name) || name == "cat" && !is.null(arguments[["file"]])
  if (!is_writer && !grepl(FILE_READER, name)) return()
  # The first is what is written.
  if (is_writer && length(arguments) > 1L && !identical(names(arguments)[1L], "file")) {
    arguments <- arguments[-1L]
  }
  paths_in <- function(code) {
    if (is.call(code)) return(unlist(lapply(parts_of(code)[-1L], paths_in)))
    if (is.name(code) || is.character(code)) sub(".*[/\\\\]", "", as_utf8(as.character(code)))
  }
  note(found, if (is_writer) "writes_files" else "reads_files", unlist(lapply(arguments, paths_in)))
}

# Tells whether it is a plain removal of variables.
visit_removal <- function(arguments, walk) {
  is_listing <- identical(names(arguments), "list") && callee_of(arguments[[1L]]) == "ls"
  if (is_listing && all(names(arguments[[1L]]) %in% c("", "all.names"))) {
    if (length(arguments[[1L]]) == 1L || !is.null(names(arguments[[1L]]))) {
      walk$removal <- list(clears = TRUE)
      return(TRUE)
    }
  }
  if (!is.null(names(arguments)) || any(vapply(arguments, is.call, NA))) return(FALSE)
  walk$removal <- list(removes = lapply(arguments, as.character))
  TRUE
}
