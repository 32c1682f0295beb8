# `describe` prints the user's settings for `installer.rs`. `install LIBRARY NAME...` is given them.

tell <- function(fact, values) cat(sprintf("\npositron-workbench %s %s\n", fact, values), sep = "")

describe <- function() {
  repositories <- getOption("repos", c(CRAN = "@CRAN@"))
  repositories[repositories == "@CRAN@"] <- utils::getCRANmirrors(local.only = TRUE)$URL[[1L]]
  on_disk <- sub("^file:(//)?", "", grep("^file:", repositories, value = TRUE))
  certificates <- Filter(nzchar, Sys.getenv(c("CURL_CA_BUNDLE", "SSL_CERT_FILE")))
  # Conda keeps R's libraries and compilers two folders up.
  prefix <- dirname(dirname(R.home()))
  conda <- if (dir.exists(file.path(prefix, "conda-meta"))) prefix
  tell("program", file.path(R.home("bin"), "R"))
  tell("fingerprint", c(R.version.string, .libPaths(), as.numeric(file.mtime(.libPaths()))))
  tell("index", repositories)
  tell("read", c(conda, R.home(), .libPaths(), vapply(on_disk, utils::URLdecode, ""), certificates))
  # Some repositories choose a binary package by the user agent.
  settings <- c(
    certificates,
    WORKBENCH_REPOSITORIES = paste(repositories, collapse = "\t"),
    WORKBENCH_USER_AGENT = unname(getOption("HTTPUserAgent")),
    R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep),
    PATH = paste(c(file.path(conda, "bin"), Sys.getenv("PATH")), collapse = .Platform$path.sep)
  )
  tell("set", paste0(names(settings), "=", settings))
}

install <- function(library, names) {
  listed <- function(variable, separator) strsplit(Sys.getenv(variable), separator)[[1L]]
  .libPaths(c(library, listed("WORKBENCH_LIBRARIES", "\n"), .libPaths()))
  options(warn = 1L, timeout = 600L, HTTPUserAgent = Sys.getenv("WORKBENCH_USER_AGENT"))
  # One that the user has stays at their version, so that results match the session's.
  lacking <- function() setdiff(names, .packages(all.available = TRUE))
  if (length(lacking())) {
    utils::install.packages(lacking(), library, repos = listed("WORKBENCH_REPOSITORIES", "\t"))
  }
  if (length(lacking())) stop("Not installed: ", toString(lacking()), call. = FALSE)
}

arguments <- commandArgs(trailingOnly = TRUE)
if (arguments[[1L]] == "describe") describe() else install(arguments[[3L]], arguments[-(1:3)])
