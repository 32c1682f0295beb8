# What a run can change in the session that is no variable: options, directory, packages, the seed.

LOCALE_CATEGORIES <- c("LC_COLLATE", "LC_CTYPE", "LC_MONETARY", "LC_NUMERIC", "LC_TIME")

one <- function(value) structure(list(value), names = "")

# Groups of settings. Each setting is named by its group and its key, and is NULL if it is not set.
SOURCES <- list(
  "option:" = list(
    read = function() as.list(.Options),
    write = function(key, value) options(structure(list(value), names = key))
  ),
  working_directory = list(
    read = function() one(getwd()),
    write = function(key, value) setwd(value)
  ),
  "env:" = list(
    # Sys.getenv() itself fails on text that is not valid in the locale.
    read = function() {
      pairs <- .Internal(Sys.getenv(character(), ""))
      values <- sub("^.[^=]*=", "", pairs, useBytes = TRUE)
      structure(as.list(values), names = sub("^(.[^=]*)=.*", "\\1", pairs, useBytes = TRUE))
    },
    write = function(key, value) {
      if (is.null(value)) Sys.unsetenv(key) else .Internal(Sys.setenv(key, value))
    }
  ),
  "locale:" = list(
    read = function() as_the_user(sapply(LOCALE_CATEGORIES, Sys.getlocale, simplify = FALSE)),
    write = function(key, value) as_the_user(Sys.setlocale(key, value))
  ),
  library_paths = list(
    read = function() one(.libPaths()),
    write = function(key, value) .libPaths(value, include.site = FALSE)
  ),
  random_seed = list(
    # A seed holds the kind of generator. Without one, R remembers the kind itself.
    read = function() {
      seed <- get0(".Random.seed", globalenv(), inherits = FALSE)
      one(if (is.null(seed)) structure(RNGkind(), class = "kinds") else seed)
    },
    write = function(key, value) {
      if (!inherits(value, "kinds")) return(assign(".Random.seed", value, globalenv()))
      RNGkind(value[[1L]], value[[2L]], value[[3L]])
      rm(".Random.seed", envir = globalenv())
    }
  ),
  "package:" = list(
    read = function() attached(is_package = TRUE),
    write = function(key, value) {
      if (is.null(value)) return(detach(paste0("package:", key), character.only = TRUE))
      attachNamespace(key, pos = position_above(value$below))
    }
  ),
  "attached:" = list(
    read = function() attached(is_package = FALSE),
    write = function(key, value) {
      if (!is.null(value)) stop("attach it again yourself.", call. = FALSE)
      detach(sub(" #[0-9]+$", "", key), character.only = TRUE)
    }
  )
)

# From the top of the search path, so that a package is detached before those that it depends on.
attached <- function(is_package) {
  path <- search()
  at <- which(startsWith(path, "package:") == is_package)
  keys <- if (is_package) substring(path[at], 9L) else rev(make.unique(rev(path[at]), " #"))
  entry <- function(index) {
    # Another table may be attached under the same name.
    list(below = path[-seq_len(index)], address = if (!is_package) address(as.environment(index)))
  }
  structure(lapply(at, entry), names = keys)
}

position_above <- function(below) max(2L, min(match(below, search()), na.rm = TRUE))

read_session_state <- function() {
  list(values = lapply(SOURCES, function(source) source$read()), loaded = loadedNamespaces())
}

setting <- function(values, key) if (key == "") values[[1L]] else values[[key]]

is_same_setting <- function(group, x, y) {
  if (!group %in% c("package:", "attached:")) return(identical(x, y))
  is.null(x) == is.null(y) && identical(x$address, y$address)
}

# For each setting that the run changed: its `group` and `key`, and its `old` and `new` value.
state_changes <- function(then, reach) {
  now <- read_session_state()
  newly_attached <- setdiff(names(now$values$`package:`), names(then$values$`package:`))
  packages <- union(setdiff(now$loaded, then$loaded), intersect(newly_attached, now$loaded))
  delayedAssign("by_run", c(reach$words, words_of(reach$functions)))
  delayedAssign("by_packages", words_of(unlist(lapply(packages, loading_hooks))))
  changes <- list()
  for (group in names(SOURCES)) {
    old <- then$values[[group]]
    new <- now$values[[group]]
    if (identical(old, new)) next
    for (key in union(names(new), names(old))) {
      change <- list(group = group, key = key, old = setting(old, key), new = setting(new, key))
      is_runs <- !is_same_setting(group, change$old, change$new) &&
        !"positron_codex" %in% c(oldClass(change$old), oldClass(change$new)) &&
        !(length(packages) && is_set_by_loading(change, by_run, by_packages))
      if (is_runs) changes[[paste0(group, key)]] <- change
    }
  }
  changes
}

# What a package sets as it loads, it may need for as long as it is loaded.
is_set_by_loading <- function(change, by_run, by_packages) {
  change$group %in% c("option:", "env:") && !change$key %in% by_run &&
    !(change$group == "env:" && "readRenviron" %in% by_run) &&
    (is.null(change$old) || change$key %in% by_packages)
}

loading_hooks <- function(package) {
  mget(c(".onLoad", ".onAttach"), asNamespace(package), ifnotfound = list(NULL))
}

words_of <- function(functions) words_in(as.character(unlist(lapply(functions, deparse))))

# Gives the reason if it could not, or else "".
put_back <- function(change) {
  source <- SOURCES[[change$group]]
  is_now <- function(value) is_same_setting(change$group, setting(source$read(), change$key), value)
  if (is_now(change$old)) return("")
  if (!is_now(change$new)) return("It has changed since the run, so it was left alone.")
  tryCatch(
    {
      source$write(change$key, change$old)
      if (is_now(change$old)) "" else "It could not be put back."
    },
    error = function(error) paste("It could not be put back:", conditionMessage(error))
  )
}
