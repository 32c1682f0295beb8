# The rows and columns of data frames, matrices and time series.

# Their rows are elsewhere, or not yet computed.
LAZY_CLASSES <- c(
  "tbl_lazy", "duckplyr_df", "dtplyr_step", "ArrowObject", "arrow_dplyr_query", "DBIObject"
)

# The dates or other labels of a time series' rows.
series_index <- function(x) {
  times <- attr(x, "tsp")
  if (!inherits(x, "zoo")) return(times[[1L]] + (seq_len(NROW(x)) - 1) / times[[3L]])
  index <- attr(x, "index", exact = TRUE)
  if (!inherits(x, "xts")) return(index)
  if (isNamespaceLoaded("xts")) return(zoo::index(x))
  is_dated <- identical(attr(index, "tclass")[1L], "Date")
  if (is_dated) .Date(bare(index) %/% 86400) else .POSIXct(bare(index), attr(index, "tzone"))
}

# The labels of a table's rows, unless they only count.
row_labels <- function(x) {
  labels <- if (is.data.frame(x)) {
    .row_names_info(x, 0L)
  } else if (inherits(x, c("zoo", "ts"))) {
    series_index(x)
  } else {
    dimnames(x)[[1L]]
  }
  if (is.object(labels) || !is.numeric(labels)) return(labels)
  if (!length(labels) || is.na(labels[[1L]])) return(NULL)
  if (any(labels != seq_along(labels))) labels
}

# A column without a name is named for its position.
column_names <- function(x) {
  given <- if (is.data.frame(x)) attr(x, "names") else dimnames(x)[[2L]]
  if (is.null(given)) given <- character(NCOL(x))
  unnamed <- which(is.na(given) | !nzchar(given))
  as_utf8(replace(given, unnamed, paste0("V", unnamed)))
}

# The class of a matrix of dates or units is that of its elements, and so of each column.
matrix_column <- function(x, number, rows) {
  if (typeof(x) == "S4") return(as.vector(x[rows, number]))
  values <- unname(if (is.null(dim(x))) .subset(x, rows) else .subset(x, rows, number))
  if (inherits(x, c(NATIVE_CLASSES, "units"))) {
    kept <- setdiff(names(attributes(x)), c("dim", "dimnames", "names", "index"))
    attributes(values) <- attributes(x)[kept]
  } else if (inherits(x, "zoo") && !is.null(attr(x, "oclass"))) {
    attributes(values) <- list(levels = attr(x, "levels"), class = attr(x, "oclass"))
  }
  values
}
