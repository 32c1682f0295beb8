# Filters, groups, sorts and pages a table. The app has checked each query's types.

SHORTEST_CELL_LIMIT <- 500L

layout <- function(name, path = list()) {
  table <- open_table(name, path)
  x <- table_value(name, path)
  above <- function(depth) value_at(name, path[seq_len(depth - 1L)])
  is_crossed <- inherits(x, c("table", "ftable")) || any(nzchar(names(attr(x, "dimnames"))[-1L]))
  list(
    num_rows = table$num_rows, columns = as.list(table$labels),
    index_columns = as.list(table$index_labels), names_are_values = is_crossed || is_turned(table),
    is_part = any(vapply(seq_along(path), function(depth) is_table(above(depth)), NA)),
    library = c(if (inherits(x, "data.table")) "data.table", if (inherits(x, "tbl")) "tibble", "")[[1L]]
  )
}

# A wide table whose columns are named for the rows of a table, as a transposed one's are.
is_turned <- function(table) {
  if (length(table$labels) < min(table$num_rows, Inf)) return(FALSE)
  names_them <- function(name) {
    other <- globalenv()[[name]]
    is_named <- (is.data.frame(other) && !inherits(other, LAZY_CLASSES)) || is.matrix(other)
    labels <- if (is_named) row_labels(other)
    is.character(labels) && all(table$labels %in% labels)
  }
  any(vapply(tables_in(globalenv()), names_them, NA))
}

describe <- function(name, wanted, most_columns, path = list()) {
  table <- open_table(name, path, is_for_rows = TRUE)
  list(
    num_columns = length(table$shown_labels),
    leading = lapply(first_of(table$shown_labels, most_columns), column_schema, table = table),
    wanted = lapply(wanted, column_schema, table = table)
  )
}

# In a query that groups, `sort` and `columns` give positions in the grouped table.
query <- function(name, max_characters, path = list(), ...) {
  table <- open_table(name, path, is_for_rows = TRUE)
  notes <- character()
  withCallingHandlers(
    {
      page <- if (is.null(table$lazy)) memory_page(table, ...) else lazy_page(table, ...)
      rows <- if (page$count) rows_within(page, max_characters) else list()
    },
    positron_codex_note = function(note) notes <<- union(notes, note$message)
  )
  list(rows = rows, total_rows = page$total, notes = as.list(notes))
}

# A page has `count` of `total` rows, and `read` gives each of its `columns`.
memory_page <- function(table, filters, group_by, aggregates, sort, columns, offset, limit) {
  rows <- NULL
  for (filter in filters) rows <- passing_rows(table, filter, rows)
  total <- if (is.null(rows)) table$num_rows else length(rows)
  column <- function(label, rows) expendable(table$column(label, rows))

  if (length(group_by) || length(aggregates)) {
    keys <- lapply(group_by, column, rows)
    groups <- find_groups(keys, total)
    grouped <- c(lapply(keys, group_labels, groups), lapply(aggregates, function(each) {
      if (is.null(each$column)) return(tabulate(groups$ids, groups$count))
      aggregate_groups(column(each$column, rows), each$fn, groups)
    }))
    column <- function(position, rows) take(grouped[[position + 1L]], rows)
    rows <- NULL
    total <- groups$count
  }

  end <- min(offset + limit, total)
  if (end <= offset) return(list(count = 0L, total = total))
  page <- seq.int(offset + 1, end)
  if (length(sort)) {
    keys <- lapply(sort, function(each) sort_key(column(each$column, rows)))
    decreasing <- vapply(sort, `[[`, NA, "descending")
    page <- do.call(order, c(keys, list(decreasing = decreasing, method = "radix")))[page]
  }
  read <- function(each) column(each, among(rows, page))
  list(count = length(page), total = total, columns = columns, read = read)
}

# Groups are numbered in the order of their keys, a missing key last.
find_groups <- function(keys, total) {
  if (!length(keys)) return(list(ids = rep.int(1L, total), count = 1L))
  ranked <- lapply(keys, function(key) {
    ids <- ranks(if (is.character(key) && is_plain(key)) key else exact_key(key))
    if (anyNA(ids)) replace(ids, is.na(ids), max(0L, ids, na.rm = TRUE) + 1L) else ids
  })
  ids <- Reduce(function(outer, inner) pair_ranks(list(outer, inner)), ranked)
  list(ids = ids, count = max(0L, ids))
}

group_labels <- function(key, groups) {
  members <- integer(groups$count)
  members[groups$ids] <- seq_along(groups$ids)
  labels <- take(key, members)
  is_absent <- if (has_missing_codes(key)) is.na(bare(labels)) else is_missing(labels)
  take(key, replace(members, is_absent, NA))
}

aggregate_groups <- function(x, fn, groups) {
  present <- if (has_missing(x)) which(!is_missing(x))
  ids <- take(groups$ids, present)
  counts <- tabulate(ids, groups$count)
  if (fn == "count") return(counts)
  x <- take(x, present)
  if (fn == "distinct") {
    key <- ranks(exact_key(x))
    return(tabulate(ids[!duplicated(ids * (max(0, key) + 1) + key)], groups$count))
  }
  counts[counts == 0L] <- NA
  sums <- function(values) {
    by <- structure(ids, levels = as.character(seq_len(groups$count)), class = "factor")
    replace(vapply(split(values, by), sum, 0, USE.NAMES = FALSE), is.na(counts), NA)
  }
  # `share` is 0 for the least value of each group and 1 for the greatest.
  sorted <- if (fn %in% c("min", "max", "median")) order(ids, sort_key(x), method = "radix")
  at <- function(share, rounding) {
    ends <- cumsum(tabulate(ids, groups$count))
    take(x, sorted[ends - rounding((1 - share) * (counts - 1L))])
  }
  if (fn %in% c("min", "max")) return(at(fn == "max", floor))
  if (fn == "sum" && inherits(x, "integer64")) return(integer64_sums(x, sums))

  values <- numbers(x)
  figures <- switch(fn,
    sum = sums(values),
    mean = sums(values) / counts,
    median = numbers(at(0.5, floor)) / 2 + numbers(at(0.5, ceiling)) / 2,
    sd = sqrt(sums((values - (sums(values) / counts)[ids])^2) / (counts - 1L))
  )
  figures[is.na(figures)] <- NA_real_
  if (kind_of(x) == "interval") .difftime(figures, "secs") else figures
}

# Adds sixteen bits at a time, which doubles do exactly.
integer64_sums <- function(x, sums) {
  parts <- halves(x)
  digits <- list(parts$low %% 65536, parts$low %/% 65536, parts$high %% 65536, parts$high %/% 65536)
  digits <- do.call(rbind, lapply(digits, sums))
  for (place in 1:3) {
    digits[place + 1L, ] <- digits[place + 1L, ] + digits[place, ] %/% 65536
    digits[place, ] <- digits[place, ] %% 65536
  }
  least <- c(0, 0, 0, -32768)
  is_too_large <- digits[4L, ] >= 32768 | digits[4L, ] < -32768 | colSums(digits != least) == 0
  if (any(is_too_large, na.rm = TRUE)) {
    fail("UNSUPPORTED", "A sum is too large for a 64-bit integer. Use positron_evaluate.")
  }
  # The least number stands for a missing one.
  digits[, is.na(digits[1L, ])] <- least
  bytes <- writeBin(as.integer(digits), raw(), size = 2L, endian = "little")
  structure(readBin(bytes, "double", ncol(digits), endian = "little"), class = "integer64")
}

rows_within <- function(page, max_characters) {
  limit <- max(SHORTEST_CELL_LIMIT, max_characters %/% (2 * page$count * length(page$columns)))
  shown <- lapply(page$columns, function(each) {
    tryCatch(cells(page$read(each), limit), error = function(error) {
      column <- if (is.character(each)) sprintf("`%s`", each) else "A column"
      add_note(sprintf("%s cannot be shown: %s", column, problem_of(error)))
      rep("\"<unreadable>\"", page$count)
    })
  })
  rows <- paste0("[", do.call(paste, c(shown, sep = ",")), "]")
  json_array(first_of(rows, sum(cumsum(nchar(rows)) <= max_characters) + 1L))
}
