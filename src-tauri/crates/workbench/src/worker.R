local({
  # Ark would send help to a browser.
  options(
    help_type = "text",
    pager = function(files, ...) {
      writeLines(gsub("_\b", "", unlist(lapply(files, readLines)), fixed = TRUE))
    }
  )

  # For `tables.rs` and `packages`. Autoloads is always attached, and `rm()` does not reach it.
  helpers <- new.env(parent = baseenv())
  evalq(envir = helpers, {
    seen <- new.env()
    uses <- function(name, code) {
      names <- tryCatch(all.names(parse(text = code)), error = function(error) NULL)
      if (name %in% names) "yes" else "no"
    }
    look <- function(name) {
      earlier <- seen[[name]]
      now <- get0(name, globalenv(), inherits = FALSE)
      seen[[name]] <- NULL
      if (is.null(now)) return("absent")
      if (!is.data.frame(now)) return("no table")
      # A data.table changes in place, and gains an index when it is only read.
      parts <- list(as.list(now)[seq_along(now)], .row_names_info(now, 0L))
      seen[[name]] <- if (inherits(now, "data.table")) data.table::copy(parts) else parts
      if (identical(earlier, parts)) "same" else "changed"
    }
    libraries <- character()
    use_libraries <- function(lines) {
      new <- strsplit(lines, "\n")[[1L]]
      .libPaths(c(new, setdiff(.libPaths(), libraries)), include.site = FALSE)
      libraries <<- new
      ""
    }
  })
  assign(".positron_workbench", helpers, .AutoloadEnv)
  ""
})
