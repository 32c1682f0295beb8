# Reads a help page from an installed package's files, without loading the package.

LONGEST_HELP <- 200000L

help_text <- function(topic, package, installed_only) {
  parts <- strsplit(topic, ":::?")[[1L]]
  if (length(parts) == 2L && nzchar(parts[[1L]])) {
    package <- parts[[1L]]
    topic <- parts[[2L]]
  }
  topic <- sub("^\\?(.)", "\\1", sub("(.)\\(\\)$", "\\1", topic))
  own <- if (!installed_only && is.null(package)) users_function(topic)
  if (!is.null(own)) return(function_source(own))
  folders <- package_folders()
  if (!is.null(package)) {
    if (!package %in% names(folders)) {
      fail("HELP_NOT_FOUND", sprintf("`%s` is not installed.", package), package, names(folders))
    }
    folders <- folders[package]
  }
  known <- character()
  for (name in names(folders)) {
    pages <- pages_by_alias(folders[[name]])
    page <- pages[match(c(topic, paste0(topic, "-package")), names(pages), 0L)]
    if (length(page)) return(help_of(folders[name], render(folders[name], page[[1L]])))
    known <- c(known, names(pages)[startsWith(names(pages), substr(topic, 1L, 1L))])
  }
  if (topic %in% names(folders)) return(help_of(folders[topic], overview(folders[[topic]])))
  place <- if (is.null(package)) "No installed package has" else sprintf("`%s` has no", package)
  fail("HELP_NOT_FOUND", sprintf("%s help on `%s`.", place, topic), topic, unique(known))
}

# Also one in a list or an object, as `model$predict`, and one that `attach()` has put in reach.
users_function <- function(topic) {
  path <- strsplit(topic, "$", fixed = TRUE)[[1L]]
  places <- lapply(grep("^package:|^Autoloads$|^tools:", search(), invert = TRUE), as.environment)
  found <- Find(function(place) path[1L] %in% names(place), places)
  for (name in path) {
    is_readable <- is.list(found) ||
      (is.environment(found) && exists(name, found, inherits = FALSE) && binding_kind(name, found) == "value")
    found <- if (is_readable) .subset2(found, name)
  }
  is_plain_alias <- length(path) == 1L && isNamespace(environment(found))
  if (is.function(found) && !is_plain_alias) found
}

function_source <- function(found) {
  source <- deparse(found, control = "useSource", nlines = 5000L)
  list(text = cut_middle(paste(c("Defined in this session:", as_utf8(source)), collapse = "\n"), LONGEST_HELP))
}

# Attached packages first, then loaded ones, then the rest.
package_folders <- function() {
  loaded <- setdiff(loadedNamespaces(), "base")
  folders <- c(
    path.package(),
    vapply(loaded, getNamespaceInfo, "", "path"),
    list.files(.libPaths(), full.names = TRUE)
  )
  names(folders) <- basename(folders)
  folders[!duplicated(names(folders))]
}

pages_by_alias <- function(folder) {
  index <- file.path(folder, "help", "aliases.rds")
  pages <- if (file.exists(index)) readRDS(index)
  if (length(pages)) pages else structure(character(), names = character())
}

render <- function(folder, page) {
  database <- new.env()
  lazyLoad(file.path(folder, "help", names(folder)), database, function(name) name == page)
  path <- tempfile("help", tempdir(check = TRUE))
  on.exit(unlink(path))
  tools::Rd2txt(without_code(database[[page]]), path,
    package = names(folder), outputEncoding = "UTF-8",
    options = list(underline_titles = FALSE, width = 100L, sectionIndent = 0L)
  )
  read_lines(path)
}

# Rendering would run these parts of a page, and they may load packages.
without_code <- function(node) {
  if (!is.list(node)) return(node)
  is_code <- vapply(node, function(part) identical(attr(part, "Rd_tag"), "\\Sexpr"), NA)
  node[is_code] <- list(structure("", Rd_tag = "TEXT"))
  node[] <- lapply(node, without_code)
  node
}

overview <- function(folder) {
  about <- read.dcf(file.path(folder, "DESCRIPTION"), c("Title", "Description"))
  c(about, "", if (file.exists(file.path(folder, "INDEX"))) read_lines(file.path(folder, "INDEX")))
}

read_lines <- function(path) {
  connection <- file(path, "rb")
  on.exit(close(connection))
  readLines(connection, warn = FALSE)
}

help_of <- function(folder, lines) {
  text <- paste(gsub(" {3,}", "  ", as_utf8(lines)), collapse = "\n")
  list(
    package = names(folder),
    version = read.dcf(file.path(folder, "DESCRIPTION"), "Version")[[1L]],
    text = cut_middle(trimws(text), LONGEST_HELP)
  )
}
