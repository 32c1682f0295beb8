# Splits a history into statements, and says what each does. None of them is run.

PARTLY_DONE <- c("for", "while", "repeat", "{", "if", "source")
ANYTHING <- list(is_setting = TRUE, reads_anything = TRUE, binds_anything = TRUE)

read_history <- function(entries, at_debugger_prompt) {
  parsed <- lapply(entries, function(entry) parse_entry(entry$code))
  assigned <- assignments_in(parsed)
  own <- own_functions(assigned)
  endings <- after_debugging(entries, parsed, assigned, at_debugger_prompt)
  statements <- unlist(recursive = FALSE, lapply(seq_along(entries), function(index) {
    lapply(what_ran(parsed[[index]], endings[[index]]), function(piece) {
      effects <- tryCatch(effects_of(piece$code, own), error = function(error) ANYTHING)
      list(entry = index - 1L, text = piece$text, effects = effects)
    })
  }))
  used <- lapply(statements, function(it) c(it$effects$packages, it$effects$later$packages))
  list(
    statements = unname(as.list(statements)),
    unread = sum(vapply(parsed, is.null, NA) & endings == "finished"),
    in_debugger = sum(endings == "in_debugger"),
    variables = as.list(ls(globalenv())),
    version = paste("R", getRversion()),
    packages = versions_of(unique(as.character(unlist(used))))
  )
}

# Each statement's `code` and `text`; NULL if it is not R.
parse_entry <- function(code) {
  lines <- strsplit(code, "\r\n?|\n")[[1L]]
  source <- srcfilecopy("<history>", lines)
  kept <- options(keep.parse.data = FALSE)
  on.exit(options(kept))
  found <- tryCatch(parse(text = lines, srcfile = source, encoding = "UTF-8"), error = identity)
  if (inherits(found, "error")) return(NULL)
  lapply(seq_along(found), function(at) {
    # By characters: R miscounts bytes in some literals. It counts a tab up to the next stop.
    place <- as.integer(attr(found, "srcref")[[at]])
    own <- lines[place[[7L]]:place[[8L]]]
    own[[length(own)]] <- between_columns(own[[length(own)]], 1L, place[[6L]])
    own[[1L]] <- between_columns(own[[1L]], place[[5L]], Inf)
    list(code = found[[at]], text = paste(own, collapse = "\n"))
  })
}

between_columns <- function(line, first, last) {
  codes <- utf8ToInt(line)
  columns <- seq_along(codes)
  for (tab in which(codes == 9L)) {
    after <- tab:length(codes)
    columns[after] <- columns[after] + (-columns[[tab]]) %% 8L
  }
  intToUtf8(codes[columns >= first & columns <= last])
}

# The values that the history gives to plain names, by name.
assignments_in <- function(parsed) {
  codes <- lapply(unlist(parsed, recursive = FALSE), `[[`, "code")
  codes <- Filter(function(it) callee_of(it) %in% c("<-", "=") && !is.call(it[[2L]]), codes)
  structure(lapply(codes, `[[`, 3L), names = vapply(codes, function(it) as.character(it[[2L]]), ""))
}

# Those that are written out, and what they give.
own_functions <- function(assigned) {
  written <- names(assigned)[vapply(assigned, function(it) "function" %in% all.names(it), NA)]
  unique(c(written, names(assigned)[vapply(assigned, callee_of, "") %in% written]))
}

# Of an entry that failed, R does not say which statement did. The last did not finish, and the
# others are run again under a guard, so that they stop where they stopped before.
what_ran <- function(pieces, ending) {
  if (ending == "finished") return(pieces)
  if (ending != "failed" || !length(pieces)) return(list())
  callees <- vapply(pieces, function(piece) callee_of(piece$code), "")
  last <- match("stop", callees, length(pieces))
  pieces <- pieces[seq_len(last - !callees[[last]] %in% PARTLY_DONE)]
  if (!length(pieces)) return(list())
  text <- paste(c("try({", vapply(pieces, `[[`, "", "text"), "})"), collapse = "\n")
  body <- as.call(c(as.name("{"), lapply(pieces, `[[`, "code")))
  list(list(code = call("try", body), text = text))
}

# The entries' endings, with "in_debugger" for what was typed there. Where that is not marked,
# it is what lies between a call that can reach the debugger and one of the debugger's commands.
after_debugging <- function(entries, parsed, assigned, at_debugger_prompt) {
  endings <- vapply(entries, `[[`, "", "ending")
  stopping <- "browser"
  opened <- NA
  close <- function(last) {
    if (!is.na(opened) && last > opened) endings[(opened + 1L):last] <<- "in_debugger"
  }
  for (index in seq_along(entries)) {
    entry <- entries[[index]]
    command <- trimws(entry$code)
    is_command <- command %in% c("Q", "c", "cont", "f", "n", "s") && entry$ending == "finished" &&
      (!nzchar(entry$output) || !command %in% names(assigned) && !grepl("Primitive", entry$output))
    if (entry$in_debugger) {
      endings[[index]] <- "in_debugger"
      if (index > 1L && !entries[[index - 1L]]$in_debugger) opened <- index - 1L
      if (!is_command) next
    }
    if (is_command) {
      close(index)
      if (command == "Q" && !is.na(opened)) endings[[opened]] <- "stopped"
      if (command %in% c("Q", "c", "cont")) opened <- NA
      next
    }
    if (entry$is_agents || index > 1L && entries[[index - 1L]]$in_debugger) opened <- NA
    for (code in lapply(parsed[[index]], `[[`, "code")) {
      if (callee_of(code) %in% c("debug", "debugonce")) {
        stopping <- c(stopping, all.vars(code))
      } else if (callee_of(code) %in% c("<-", "=") && callee_of(code[[3L]]) == "function") {
        stops <- any(all.names(code[[3L]]) %in% stopping)
        stopping <- c(setdiff(stopping, all.vars(code[[2L]])), if (stops) all.vars(code[[2L]]))
      } else if (any(all.names(code) %in% stopping)) {
        opened <- index
      }
    }
  }
  if (at_debugger_prompt) close(length(entries))
  endings
}

versions_of <- function(packages) {
  versions <- vapply(packages, "", FUN = function(package) {
    if (isNamespaceLoaded(package)) return(unname(getNamespaceVersion(package)))
    files <- file.path(.libPaths(), package, "Meta", "package.rds")
    files <- files[file.exists(files)]
    if (length(files)) readRDS(files[[1L]])$DESCRIPTION[["Version"]] else ""
  })
  json_object(packages[nzchar(versions)], json_strings(versions[nzchar(versions)]))
}
