# The file in which a table passes between languages. python/column_file.py describes it.

PER_SECOND <- c(s = 1, ms = 1e3, us = 1e6, ns = 1e9)

# Gives a note for each way in which columns do not arrive as they were.
write_table <- function(name, file, local_zone) {
  table <- open_table(name)
  if (!is.null(table$lazy)) {
    fail("NOT_A_TABLE", sprintf(
      "`%s` is a lazy table, which is never collected whole. Collect a part, and copy that.", name
    ))
  }
  labels <- table$shown_labels
  write_numbers(as.integer(c(table$num_rows, length(labels))), file)
  losses <- lapply(labels, function(label) {
    schema <- column_schema(table, label)
    if (schema$kind == "object" && !isTRUE(schema$formatted)) {
      fail("UNSUPPORTED", sprintf(paste(
        "Column `%s` of `%s` cannot be copied to another language: it holds nested or unusual",
        "values (%s). Convert or drop it in a new variable, and copy that."
      ), label, name, c(schema$error, schema$type_name)[[1L]]))
    }
    x <- expendable(table$column(label))
    values <- if (is_text_only(x)) class_text(x) else answers(x)
    c(write_column(values, label, file, local_zone), losses_of(x, schema))
  })
  affected <- split(rep(labels, lengths(losses)), as.character(unlist(losses)))
  sprintf(names(affected), vapply(affected, listed, ""))
}

losses_of <- function(x, schema) {
  c(
    if (is_text_only(x)) "the values of %s are now text",
    if (length(value_labels(x))) "the codes of %s come without their labels",
    if (has_missing_codes(x) && any(is_missing_code(x))) "the missing codes of %s are now missing",
    if (!is.null(schema$unit) && schema$kind != "interval") {
      paste("the numbers of %s are in", gsub("%", "%%", schema$unit))
    }
  )
}

write_column <- function(x, label, file, local_zone) {
  kind <- kind_of(x)
  missing <- is_missing(x)
  begin <- function(type, detail = "") {
    write_texts(c(label, type, detail, "us"), file)
    writeBin(as.raw(missing), file)
  }
  if (kind %in% c("date", "datetime", "interval")) {
    amounts <- numbers(x)
    is_infinite <- is.infinite(amounts)
    missing <- missing | is_infinite
    amounts[missing] <- 0
    if (kind == "date") {
      begin("date")
      write_numbers(as.integer(floor(amounts)), file)
    } else {
      zone <- if (kind == "datetime") c(Filter(nzchar, time_zone_of(x)), local_zone)[[1L]] else ""
      begin(if (kind == "datetime") "datetime" else "duration", zone)
      write_int64(round(amounts * 1e6), file)
    }
    return(if (any(is_infinite)) "infinite values of %s are now missing")
  }
  if (is.factor(x)) {
    levels <- levels(x)[!is.na(levels(x))]
    begin("factor", if (is.ordered(x)) "ordered" else "")
    write_texts(levels, file)
    write_numbers(match(levels(x), levels)[unclass(x)] - 1L, file)
  } else if (inherits(x, "integer64")) {
    begin("int64")
    write_numbers(as.vector(unclass(x)), file)
  } else if (kind == "string") {
    begin("string")
    write_texts(replace(x, missing, ""), file)
  } else if (kind == "boolean") {
    begin("boolean")
    writeBin(as.raw(x & !missing), file)
  } else {
    missing <- missing & !is.nan(x)
    begin(if (kind == "integer") "int32" else "double")
    write_numbers(x, file)
  }
  NULL
}

write_numbers <- function(x, file) writeBin(x, file, endian = "little")

write_int64 <- function(x, file) {
  high <- floor(x / 2^32)
  low <- x - high * 2^32
  # The least 32-bit integer becomes NA, which has the same bits.
  write_numbers(as.integer(rbind(low - (low >= 2^31) * 2^32, high)), file)
}

write_texts <- function(texts, file) {
  texts <- as_utf8(texts)
  write_numbers(length(texts), file)
  write_numbers(sum(nchar(texts, "bytes") + 1), file)
  writeBin(texts, file, useBytes = TRUE)
}

read_table <- function(file) {
  extents <- read_numbers(file, "integer", 2L)
  columns <- lapply(seq_len(extents[[2L]]), function(position) read_column(file, extents[[1L]]))
  list2DF(as.list(do.call(c, columns)), nrow = extents[[1L]])
}

# A list of one named column.
read_column <- function(file, count) {
  header <- structure(as.list(read_texts(file)), names = c("label", "type", "detail", "unit"))
  missing <- as.logical(readBin(file, "raw", count))
  read <- function(what) replace(read_numbers(file, what, count), missing, NA)
  read_int64 <- function() {
    bits <- replace(read_numbers(file, "double", count), missing, 1 / -Inf)
    structure(bits, class = "integer64")
  }
  read_seconds <- function() numbers(read_int64()) / PER_SECOND[[header$unit]]
  values <- switch(header$type,
    boolean = replace(as.logical(readBin(file, "raw", count)), missing, NA),
    int32 = {
      # R has no room for the least 32-bit integer.
      values <- read("integer")
      is_least <- is.na(values) & !missing
      if (any(is_least)) replace(values, is_least, -2^31) else values
    },
    int64 = narrowest_integers(read_int64(), header$label),
    double = read("double"),
    string = replace(read_texts(file), missing, NA),
    factor = {
      levels <- read_texts(file)
      class <- c(if (nzchar(header$detail)) "ordered", "factor")
      structure(read("integer") + 1L, levels = levels, class = class)
    },
    date = .Date(as.double(read("integer"))),
    datetime = .POSIXct(read_seconds(), r_time_zone(header$detail)),
    duration = , time = .difftime(read_seconds(), "secs")
  )
  structure(list(values), names = header$label)
}

narrowest_integers <- function(x, label) {
  values <- numbers(x)
  largest <- max(0, abs(values), na.rm = TRUE)
  if (largest <= .Machine$integer.max) return(as.integer(values))
  if (largest < 2^53) return(values)
  if (requireNamespace("bit64", quietly = TRUE)) return(x)
  fail("UNSUPPORTED", sprintf(
    "Column `%s` holds integers beyond 2^53, for which R needs the package bit64.", label
  ))
}

# A time without a zone keeps its clock reading in UTC. R spells an offset with the sign reversed.
r_time_zone <- function(zone) {
  if (!nzchar(zone)) return("UTC")
  if (!grepl("^[+-][0-9]{2}:[0-9]{2}$", zone)) return(zone)
  sprintf("<%s>%s", sub(":", "", zone, fixed = TRUE), chartr("+-", "-+", zone))
}

read_numbers <- function(file, what, count) readBin(file, what, count, endian = "little")

# From memory, because a connection would cut a text at 10,000 bytes.
read_texts <- function(file) {
  count <- read_numbers(file, "integer", 1L)
  size <- read_numbers(file, "double", 1L)
  texts <- readBin(readBin(file, "raw", size), "character", count)
  if (count) Encoding(texts) <- "UTF-8"
  texts
}
