# Compares the values of a column, in any form that `as_column` gives.
# NaN counts as missing, text is ordered by code point, and a factor stands for its labels.
# An ordered factor is ordered as its levels are.

BLOCK_ROWS <- 1e6

kind_of <- function(x) {
  if (is_by_class(x)) return(if (is_text_only(x)) "object" else "interval")
  if (!is.atomic(x) || length(dim(x)) > 1L) return("object")
  if (is.factor(x)) return("string")
  if (inherits(x, "Date")) return("date")
  if (inherits(x, "POSIXct")) return("datetime")
  if (inherits(x, "difftime")) return("interval")
  if (inherits(x, "integer64")) return("integer")
  switch(typeof(x),
    logical = "boolean", integer = "integer", double = "floating", character = "string", "object"
  )
}

# Shown and ordered by its class, with no number that we could compute on.
is_text_only <- function(x) is_by_class(x) && is.null(attr(x, "seconds"))

# Empty for the machine's own zone.
time_zone_of <- function(x) {
  zone <- attr(x, "tzone")[1L]
  if (length(zone) && !is.na(zone) && nzchar(zone)) zone else Sys.getenv("TZ")
}

# NULL takes all rows, and an NA gives a missing value.
take <- function(x, rows) {
  if (is.null(rows)) return(x)
  if (length(dim(x)) > 1L) return(slice(x, rows))
  values <- .subset(x, rows)
  # The missing integer64 has the bits of a negative zero.
  if (inherits(x, "integer64")) values[is.na(rows)] <- 1 / -Inf
  like(values, x)
}

# R computes a vector such as 1:2e8 on demand, but keeps it for good once arithmetic has read it.
# Work is therefore done on a copy, or on blocks of rows.
expendable <- function(x) {
  is_on_demand <- is.atomic(x) && !is_by_class(x) && !is.null(.Internal(altrep_class(x)))
  if (is_on_demand) take(x, seq_len(NROW(x))) else x
}

by_blocks <- function(count, apply, size = BLOCK_ROWS) {
  starts <- seq.int(1, max(count, 1), by = size)
  rows_from <- function(start) if (count) start:min(start + size - 1, count) else integer()
  lapply(starts, function(start) apply(rows_from(start)))
}

is_missing <- function(x) {
  if (is_text_only(x)) {
    known <- which(!is.na(bare(x)))
    return(replace(rep(TRUE, length(x)), known, class_missing(elements_of(take(x, known)))))
  }
  if (is_by_class(x)) return(is.na(numbers(x)))
  if (inherits(x, "integer64")) return(is.na(halves(x)$high))
  if (is.factor(x) && anyNA(levels(x))) return(is.na(levels(x)[unclass(x)]))
  if (length(dim(x)) > 1L) return(unname(rowSums(!is.na(x)) == 0))
  if (is.atomic(x)) is.na(answers(x)) else is.na(x) | vapply(x, is.null, NA)
}

is_plain <- function(x) is.atomic(x) && is.null(attributes(x))

has_missing <- function(x) if (is_plain(x)) anyNA(x) else any(is_missing(x))

# Plain numbers that are ordered as the values are. Times count whole microseconds.
sort_key <- function(x) {
  if (is_text_only(x)) return(class_keys(x)$order)
  x <- answers(x)
  if (is.ordered(x)) return(level_ranks(x)[unclass(x)])
  if (is.factor(x)) return(ranks(levels(x))[unclass(x)])
  if (is.character(x)) return(ranks(x))
  if (inherits(x, "integer64")) return(pair_ranks(halves(x)))
  key <- switch(kind_of(x),
    date = floor(numbers(x)), datetime = , interval = round(numbers(x) * 1e6), x
  )
  if (is.double(key) && anyNA(key)) key[is.na(key)] <- NA_real_
  key
}

# As `sort_key`, but equal only for equal values: a class may rank different ones alike.
# Missing codes stay apart, after the answers.
exact_key <- function(x) {
  if (is_text_only(x)) return(pair_ranks(class_keys(x)))
  if (has_missing_codes(x)) pair_ranks(list(is_missing_code(x), bare(x))) else sort_key(x)
}

# `identity` tells values apart. `order` is the class's, or else that of first appearance.
class_keys <- function(x) {
  order <- identity <- rep(NA_real_, length(x))
  present <- which(!is_missing(x))
  if (!length(present)) return(list(order = order, identity = identity))
  identity[present] <- present[identities(elements_of(take(x, present)))]
  distinct <- which(identity == seq_along(identity))
  key <- if (is_class_ordered(x)) class_order(elements_of(take(x, distinct))) else distinct
  list(order = key[match(identity, distinct)], identity = identity)
}

class_order <- function(elements) {
  if (inherits(elements, "integer64")) return(pair_ranks(halves(elements)))
  is_asked <- any(vapply(c("xtfrm", ">", "Ops"), has_method, NA, elements))
  sort_key(as_column(if (is_asked) ask("xtfrm", elements) else bare(elements)))
}

is_class_ordered <- function(x) {
  source <- source_of(x)
  if (isFALSE(attr(source, "positron_codex_ordered"))) return(FALSE)
  first <- first_elements(source, 3L)
  count <- element_count(first)
  is_order <- function(key) is.atomic(key) && !is.complex(key) && length(key) == count
  tryCatch(is_order(class_order(first)), error = function(error) FALSE)
}

level_ranks <- function(x) replace(seq_along(levels(x)), is.na(levels(x)), NA)

# Dates in days, and times in seconds.
numbers <- function(x) {
  if (is_by_class(x)) return(attr(x, "seconds")[bare(x)])
  if (inherits(x, "integer64")) return(with(halves(x), high * 2^32 + low))
  if (inherits(x, "difftime")) return(as.double.difftime(x, units = "secs"))
  as.double(bare(answers(x)))
}

# From 1 without gaps, and NA for a missing value.
ranks <- function(key) {
  by_distinct(key, function(distinct) {
    if (is.character(distinct)) distinct <- as_utf8(distinct)
    match(distinct, sort(unique(distinct), method = "radix"))
  })
}

# Applies a vectorised function to each value once. The first rows often hold all of them, which
# spares `unique` its hash table for the whole column.
by_distinct <- function(x, apply) {
  distinct <- unique(first_of(x, 10000L))
  codes <- match(x, distinct)
  if (anyNA(codes)) {
    distinct <- c(distinct, unique(x[is.na(codes)]))
    codes <- match(x, distinct)
  }
  apply(distinct)[codes]
}

pair_ranks <- function(pair) {
  second <- ranks(pair[[2L]])
  ranks(ranks(pair[[1L]]) * (max(0, second, na.rm = TRUE) + 1) + second)
}
