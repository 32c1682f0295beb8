# The user's values as JSON, within a budget of characters.

DEEPEST <- 40L
# `deparse` overflows R's own stack on code that is nested some times deeper than this.
DEEPEST_CODE <- 5000L
# With `{truncated, preview}` around it, a preview takes at most 500 bytes.
PREVIEW_BYTES <- 460L

# One JSON text for each element of a column. A text longer than `limit` loses its middle, and
# another oversized element becomes {truncated, preview}.
cells <- function(column, limit = 2000L) {
  if (is.atomic(column) && length(dim(column)) < 2L) return(column_scalars(column, limit))
  element <- function(row) {
    if (is.data.frame(column)) return(`attr<-`(slice(column, row), "row.names", 1L))
    if (is.matrix(column)) column[row, ] else column[[row]]
  }
  vapply(seq_len(NROW(column)), function(row) unclass(encode(element(row), limit)$json), "")
}

# Any value, as list(json, truncated).
encode <- function(x, limit) {
  budget <- list2env(list(left = limit, too_deep = FALSE))
  json <- unclass(encode_node(x, budget, 0L))
  is_oversized <- nchar(json) > limit
  if (is_oversized) json <- to_json(list(truncated = TRUE, preview = preview_of(json, limit)))
  list(json = raw_json(json), truncated = is_oversized || budget$too_deep)
}

preview_of <- function(json, limit) {
  characters <- strsplit(substr(json, 1L, min(limit, PREVIEW_BYTES)), "")[[1L]]
  sizes <- nchar(characters, "bytes") + characters %in% c("\"", "\\")
  paste(characters[cumsum(sizes) <= PREVIEW_BYTES], collapse = "")
}

# The budget is charged no more than is written, so whatever is left out lies past the preview.
encode_node <- function(x, budget, depth, is_column = FALSE) {
  budget$left <- budget$left - 1L
  if (is.null(x)) return("null")
  if (depth > DEEPEST) {
    budget$too_deep <- TRUE
    return("\"<nested too deeply>\"")
  }
  if (!is.object(x)) return(encode_parts(x, budget, depth, is_column))
  # A class whose methods fail costs only its own value.
  name_only <- function(error) json_strings(class_tag(x))
  tryCatch(encode_parts(x, budget, depth, is_column), error = name_only)
}

encode_parts <- function(x, budget, depth, is_column) {
  x <- if (is.pairlist(x)) as.list(x) else without_asis(x)
  if (is.data.frame(x)) return(encode_frame(unclass(x), row_labels(x), budget, depth))
  # The parts of a lazy table are only its machinery.
  if (inherits(x, LAZY_CLASSES)) return(encode_vector(class_tag(x), budget))
  if (inherits(x, "zoo") && !is_column) return(encode_series(x, budget, depth))
  is_flat <- is.atomic(x) && length(dim(x)) < 2L
  is_vector <- is_flat || inherits(x, "POSIXlt") || is_formatted(x)
  if (is_vector) return(encode_vector(x, budget, is_column))
  if (!is.atomic(x) && typeof(x) != "list") return(encode_vector(as_text(x), budget))
  if (length(dim(x)) > 1L) return(encode_array(x, budget, depth))
  encode_list(unclass(x), budget, function(item) encode_node(item, budget, depth + 1L))
}

# Row labels that are text come first, and others last.
encode_frame <- function(columns, labels, budget, depth) {
  if (!is.null(labels)) {
    after <- if (is.character(labels)) 0L else length(columns)
    columns <- append(columns, list("_row" = labels), after)
  }
  encode_list(columns, budget, function(column) encode_node(column, budget, depth + 1L, TRUE))
}

encode_series <- function(x, budget, depth) {
  rows <- seq_len(min(NROW(x), max(budget$left, 0L) + 1L))
  numbers <- seq_len(min(NCOL(x), max(budget$left, 0L) + 1L))
  columns <- lapply(numbers, function(number) matrix_column(x, number, rows))
  names(columns) <- column_names(x)[numbers]
  labels <- row_labels(x)
  encode_frame(columns, if (!is.null(labels)) slice(labels, rows), budget, depth)
}

# Nested arrays, the first dimension outermost: a matrix is an array of its rows.
# A dimension with names gives objects instead.
encode_array <- function(x, budget, depth) {
  extents <- dim(x)
  strides <- cumprod(c(1, extents))
  along <- function(axis, start) {
    count <- min(extents[[axis]], max(budget$left, 0L) + 1L)
    positions <- start + (seq_len(count) - 1) * strides[[axis]]
    names(positions) <- dimnames(x)[[axis]][seq_len(count)]
    if (axis < length(extents)) {
      return(encode_list(positions, budget, function(position) along(axis + 1L, position)))
    }
    row <- x[unname(positions)]
    names(row) <- names(positions)
    encode_node(row, budget, depth + 1L, is_column = is.null(names(row)))
  }
  along(1L, 1)
}

encode_list <- function(items, budget, encode_item) {
  elements <- character()
  for (index in seq_along(items)) {
    elements[[index]] <- encode_item(items[[index]])
    if (budget$left < 0L) break
  }
  with_names(elements, names(items)[seq_along(elements)])
}

encode_vector <- function(x, budget, is_column = FALSE) {
  room <- max(budget$left, 0L) + 1L
  is_single <- element_count(x) == 1L
  x <- first_elements(x, room)
  keys <- if (!is_column && !is_record(x) && length(dim(x)) < 2L) names(x)
  x <- if (is.object(x)) answers(as_column(x)) else bare(x)
  if (is.character(x)) {
    # A character takes at most four bytes.
    sizes <- cumsum(nchar(x, "bytes", keepNA = FALSE) / 4)
    x <- substr(as_utf8(first_of(x, sum(sizes <= room) + 1L)), 1L, room)
  }
  elements <- column_scalars(x, Inf)
  budget$left <- budget$left - sum(nchar(elements))
  is_scalar <- is_single && !is_column && is.null(keys)
  if (is_scalar) elements else with_names(elements, keys[seq_along(x)])
}

with_names <- function(elements, keys) {
  if (is.null(keys)) return(json_array(elements))
  if (!anyDuplicated(keys) && !anyNA(keys)) return(json_object(keys, elements))
  json_object(c("names", "values"), c(json_array(json_strings(keys)), json_array(elements)))
}

# One JSON text for each element of a vector of any class.
scalars <- function(x, limit) column_scalars(answers(as_column(x)), limit)

column_scalars <- function(x, limit) {
  if (inherits(x, "integer64")) return(json_integer64(x))
  if (inherits(x, "Date")) return(json_dates(x))
  if (inherits(x, "POSIXct")) return(json_times(x))
  if (inherits(x, "difftime")) return(json_durations(x))
  if (is_by_class(x)) x <- class_text(x)
  if (is.factor(x)) x <- levels(x)[unclass(x)]
  if (is.complex(x)) x <- replace(sprintf("%.15g%+.15gi", Re(x), Im(x)), is.na(x), NA)
  if (is.character(x)) json_strings(cut_middle(bare(x), limit)) else json_scalars(x)
}

json_dates <- function(x) {
  days <- as.numeric(unclass(x))
  where_finite(days, iso_date(as.POSIXlt(.Date(floor(days)))))
}

json_times <- function(x) {
  instants <- as.numeric(unclass(x))
  micros <- round((instants - floor(instants)) * 1e6)
  seconds <- replace(floor(instants) + micros %/% 1e6, !is.finite(instants), 0)
  local <- unclass(as.POSIXlt(.POSIXct(seconds, attr(x, "tzone")[1L])))
  # `gmtoff` is not filled in on every platform.
  days <- unclass(as.Date(structure(local, class = c("POSIXlt", "POSIXt"))))
  offset <- round((days * 86400 + local$hour * 3600 + local$min * 60 + local$sec - seconds) / 60)
  where_finite(instants, sprintf(
    "%sT%02d:%02d:%02.0f%s%s%02.0f:%02.0f",
    iso_date(local), local$hour, local$min, local$sec,
    sub("\\.?0+$", "", sprintf(".%06.0f", micros %% 1e6)),
    ifelse(offset < 0, "-", "+"), abs(offset) %/% 60, abs(offset) %% 60
  ))
}

iso_date <- function(parts) {
  sprintf("%04d-%02d-%02d", parts$year + 1900L, parts$mon + 1L, parts$mday)
}

json_durations <- function(x) {
  seconds <- as.numeric(x, units = "secs")
  amount <- sub("\\.?0+$", "", sprintf("%.6f", abs(seconds)))
  where_finite(seconds, sprintf("%sPT%sS", ifelse(seconds < 0, "-", ""), amount))
}

where_finite <- function(numbers, text) {
  as.character(ifelse(is.finite(numbers), json_strings(text), json_numbers(numbers)))
}

# Reads the bits itself, since bit64 need not be loaded.
json_integer64 <- function(x) {
  bytes <- writeBin(as.vector(unclass(x)), raw(), endian = "little")
  words <- readBin(bytes, "integer", length(bytes) / 2L, 2L, signed = FALSE, endian = "little")
  vapply(seq_along(x), function(index) {
    digits <- words[4L * index - 0:3]
    if (identical(digits, c(32768L, 0L, 0L, 0L))) return("null")
    is_negative <- digits[[1L]] >= 32768L
    if (is_negative) digits <- 65535L - digits + c(0L, 0L, 0L, 1L)
    high <- low <- 0
    for (digit in digits) {
      low <- low * 65536 + digit
      high <- high * 65536 + low %/% 1e9
      low <- low %% 1e9
    }
    magnitude <- if (high > 0) sprintf("%.0f%09.0f", high, low) else sprintf("%.0f", low)
    text <- paste0(if (is_negative) "-", magnitude)
    is_exact <- high < 9007199 || (high == 9007199 && low <= 254740992)
    if (is_exact) text else paste0("\"", text, "\"")
  }, "")
}

# For what JSON has no form: code as its source, anything else by its class.
as_text <- function(x) {
  if (!is.function(x) && !is.language(x)) return(class_tag(x))
  if (is_too_deep(x)) "<nested too deeply>" else paste(deparse(x, nlines = 1000L), collapse = "\n")
}

class_tag <- function(x) sprintf("<%s>", class(x)[[1L]])

# Walks level by level, which needs no stack.
is_too_deep <- function(x) {
  level <- list(x)
  for (depth in seq_len(DEEPEST_CODE)) {
    types <- vapply(level, typeof, "")
    level <- level[types %in% c("language", "closure", "list", "pairlist", "expression")]
    if (!length(level)) return(FALSE)
    if (length(level) > 1e5) break
    level <- unlist(lapply(level, function(node) as.list(unclass(node))), FALSE, FALSE)
  }
  TRUE
}

cut_middle <- function(text, limit) {
  text <- as_utf8(text)
  long <- which(nchar(text, "bytes", keepNA = TRUE) > limit)
  long <- long[nchar(text[long]) > limit]
  if (!length(long)) return(text)
  sizes <- nchar(text[long])
  half <- limit %/% 2L
  text[long] <- paste0(
    substr(text[long], 1L, half), cut_note(sizes - 2 * half, "characters"),
    substr(text[long], sizes - half + 1L, sizes)
  )
  text
}

cut_note <- function(count, unit) sprintf("\n[... %.0f %s left out ...]\n", count, unit)
