# What a copy needs around it to give the session's results: packages, options and functions.

SURROUNDINGS_VERSION <- 1L
# Named one by one, since other options may hold passwords.
DECISIVE_OPTIONS <- c(
  "contrasts", "na.action", "ts.eps", "matprod", "digits", "digits.secs", "scipen", "OutDec",
  "encoding", "lubridate.week.start", "dplyr.legacy_locale", "survey.lonely.psu",
  "survey.adjust.domain.lonely", "survey.ultimate.cluster", "survey.replicates.mse"
)
DECISIVE_LOCALES <- c("LC_COLLATE", "LC_TIME")
LARGEST_DEFINITION <- 1e7
MOST_BINDINGS_WEIGHED <- 200L

write_surroundings <- function(file, names, with_definitions) {
  is_plain <- function(x) is.null(x) || (is.atomic(x) && !is.object(x) && length(x) <= 2L)
  chosen <- if (with_definitions) setdiff(Filter(is_definition, names(globalenv())), names)
  definitions <- sapply(chosen, simplify = FALSE, function(name) {
    tryCatch(serialize(globalenv()[[name]], NULL, refhook = weigher()), error = function(error) NULL)
  })
  saveRDS(compress = FALSE, file = file, list(
    version = SURROUNDINGS_VERSION,
    packages = attached_packages(),
    options = Filter(is_plain, sapply(DECISIVE_OPTIONS, getOption, simplify = FALSE)),
    locales = sapply(DECISIVE_LOCALES, Sys.getlocale),
    zone = Sys.getenv("TZ"),
    generator = RNGkind(),
    definitions = definitions
  ))
  TRUE
}

# First attached first.
attached_packages <- function() rev(sub("^package:", "", grep("^package:", search(), value = TRUE)))

# R keeps S4 classes and methods under hidden names.
is_definition <- function(name) {
  if (binding_kind(name, globalenv()) != "value") return(FALSE)
  x <- globalenv()[[name]]
  is.function(x) || startsWith(name, ".__") || "R6ClassGenerator" %in% oldClass(x)
}

# A hook for `serialize`, which ends it as soon as closures turn out to hold much data.
weigher <- function() {
  seen <- utils::hashtab("address")
  bytes <- 0
  function(scope) {
    if (typeof(scope) != "environment" || !is.null(utils::gethash(seen, scope))) return(NULL)
    utils::sethash(seen, scope, TRUE)
    for (name in utils::head(setdiff(ls(scope, all.names = TRUE), "..."), MOST_BINDINGS_WEIGHED)) {
      if (binding_kind(name, scope) == "value") bytes <<- bytes + rough_size(mget(name, scope), 100)
    }
    if (bytes > LARGEST_DEFINITION) stop("too large")
    NULL
  }
}

# What earlier copies brought: each definition with its serialised form, and the options' names.
brought <- new.env()
brought_options <- character()

# Gives a note for each change, and for each way in which the workbench still differs.
load_surroundings <- function(file, names) {
  session <- readRDS(file)
  if (session$version > SURROUNDINGS_VERSION) return(list("the app is newer than the workbench"))
  as.list(c(match_packages(session$packages), match_settings(session), define(session$definitions)))
}

say <- function(template, names) if (length(names)) sprintf(template, listed(as_utf8(names)))

match_packages <- function(wanted) {
  attach_one <- function(package) {
    tryCatch(as_the_user(require(package, character.only = TRUE)), error = function(error) FALSE)
  }
  new <- setdiff(wanted, attached_packages())
  lacking <- Filter(Negate(attach_one), new)
  # Their order decides whose `select` or `filter` is meant.
  wanted <- setdiff(wanted, c(lacking, "base", "methods", getOption("defaultPackages")))
  if (!identical(intersect(attached_packages(), wanted), wanted)) {
    for (package in wanted) {
      detach(paste0("package:", package), character.only = TRUE, force = TRUE)
      attach_one(package)
    }
  }
  c(say("attached %s", setdiff(new, lacking)), say("the workbench lacks the session's %s", lacking))
}

match_settings <- function(session) {
  # A package may have given an option its default here, and not yet be loaded in the session.
  is_due <- function(name) {
    value <- session$options[[name]]
    !identical(value, getOption(name)) && (!is.null(value) || name %in% brought_options)
  }
  due <- Filter(is_due, names(session$options))
  options(session$options[due])
  brought_options <<- union(brought_options, due)
  locales <- Filter(function(name) Sys.getlocale(name) != session$locales[[name]], DECISIVE_LOCALES)
  lacking <- Filter(function(name) Sys.setlocale(name, session$locales[[name]]) == "", locales)
  if (session$zone != Sys.getenv("TZ")) {
    if (session$zone == "") Sys.unsetenv("TZ") else Sys.setenv(TZ = session$zone)
    due <- c(due, "TZ")
  }
  if (!identical(session$generator, RNGkind())) {
    do.call(RNGkind, as.list(session$generator))
    due <- c(due, "RNGkind")
  }
  c(
    say("set %s as in the session", c(due, setdiff(locales, lacking))),
    say("the session's %s is not available here", lacking)
  )
}

# Never replaces what was defined in the workbench: it may be the mended version.
define <- function(definitions) {
  outcome <- function(name) {
    bytes <- definitions[[name]]
    if (is.null(bytes)) return("large")
    if (name %in% names(globalenv()) && !startsWith(name, ".__")) {
      earlier <- brought[[name]]
      is_ours <- !is.null(earlier) && binding_kind(name, globalenv()) == "value" &&
        identical(earlier$value, globalenv()[[name]])
      if (!is_ours) return("kept")
      if (identical(earlier$bytes, bytes)) return("same")
    }
    value <- unserialize(bytes)
    # R compiles a function once it has been called, which changes only its bytes.
    is_same <- identical(value, get0(name, globalenv(), inherits = FALSE))
    assign(name, value, globalenv())
    brought[[name]] <- list(value = value, bytes = bytes)
    if (is_same) "same" else "defined"
  }
  names <- sort(as.character(names(definitions)), method = "radix")
  outcomes <- vapply(names, function(name) tryCatch(outcome(name), error = function(e) "failed"), "")
  is_class_data <- startsWith(names, ".__")
  if (any(is_class_data)) methods::cacheMetaData(globalenv())
  those <- function(outcome) names[outcomes == outcome & !is_class_data]
  c(
    say("defined %s as in the session", those("defined")),
    say("kept the workbench's own %s", those("kept")),
    say("left out for the data held: %s", those("large")),
    say("could not define %s", those("failed"))
  )
}

adopt <- function(names) {
  for (name in Filter(is_definition, names)) brought[[name]] <- list(value = globalenv()[[name]])
  TRUE
}
