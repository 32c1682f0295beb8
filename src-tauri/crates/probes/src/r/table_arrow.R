# An Arrow table's columns, converted one at a time.

DIGITS_IN_A_DOUBLE <- 15L

# `is_whole` is false for a few rows of a dataset, which say nothing of the rest.
arrow_parts <- function(x, is_whole = TRUE) {
  type_of <- function(number) x$schema$field(number - 1L)$type
  read <- function(number, rows) {
    part <- x[, number]
    if (!is.null(rows)) part <- if (length(rows)) part[rows, ] else part$Slice(0L, 0L)
    values <- as.data.frame(part)[[1L]]
    if (!has_many_digits(type_of(number))) return(values)
    scale <- if (inherits(type_of(number), "DecimalType")) type_of(number)$scale() else 0L
    is_exact <- all(abs(as.double(values)) < 10^(DIGITS_IN_A_DOUBLE - scale), na.rm = TRUE)
    if (is_whole && is_exact) return(values)
    digits <- as.vector(part$column(0L)$cast(arrow::utf8()))
    attr(digits, "positron_codex_ordered") <- FALSE
    structure(by_class(digits), positron_codex_type = type_of(number)$ToString())
  }
  # A factor's levels, and whether a double will do, are known only from all rows.
  reads_part <- function(number) {
    type <- type_of(number)
    !has_many_digits(type) && !inherits(type, c("DictionaryType", "ExtensionType"))
  }
  names <- as_utf8(names(x))
  list(num_rows = x$num_rows, names = names, read = read, reads_part = reads_part)
}

has_many_digits <- function(type) {
  is_decimal <- inherits(type, "DecimalType")
  inherits(type, "UInt64") || (is_decimal && type$precision() > DIGITS_IN_A_DOUBLE)
}
