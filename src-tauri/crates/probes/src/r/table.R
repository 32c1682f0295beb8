# Finds a table, and gives its columns by name.

MOST_NAMES_LISTED <- 20L

# `column` gives a column in the form of `as_column`, and `original` as the user has it.
open_table <- function(name, path = list(), is_for_rows = FALSE) {
  x <- table_value(name, path)
  name <- paste(c(name, path), collapse = "$")
  parts <- if (is_lazy(x)) lazy_parts(x, name, is_for_rows) else memory_parts(x)
  labels <- make.unique(c(parts$names, if (!is.null(parts$index)) "_row"))
  is_index <- seq_along(labels) > length(parts$names)
  columns <- list()

  position <- function(label) {
    found <- match(label, labels)
    if (!is.na(found)) return(found)
    message <- sprintf("`%s` has no column `%s`. Its columns: %s.", name, label, listed(labels))
    fail("COLUMN_NOT_FOUND", message, label, labels)
  }
  original <- function(label, rows = NULL) {
    found <- position(label)
    if (is_index[[found]]) parts$index else parts$read(found, rows)
  }
  # Some tables have to copy what they give, and are asked for no more than is needed.
  reads_part <- function(label) !is_index[[position(label)]] && parts$reads_part(position(label))
  column <- function(label, rows = NULL) {
    if (!is.null(rows) && reads_part(label)) return(as_column(original(label, rows)))
    if (is.null(columns[[label]])) columns[[label]] <<- as_column(original(label))
    is_whole <- is.null(parts$num_rows) || element_count(columns[[label]]) == parts$num_rows
    if (is_whole) take(columns[[label]], rows) else stop("it does not have one value for each row")
  }
  # Row names that are text come first, and other labels last.
  is_index_first <- is.character(parts$index) && !inherits(x, "zoo")
  list(
    num_rows = parts$num_rows, labels = labels[!is_index], index_labels = labels[is_index],
    shown_labels = if (is_index_first) labels[order(!is_index)] else labels,
    position = position, column = column, lazy = parts$lazy,
    original = function(label) original(label, if (reads_part(label)) integer())
  )
}

# `read` gives a column by its number, and heeds `rows` where `reads_part` says so.
memory_parts <- function(x) {
  if (inherits(x, "ArrowTabular")) return(arrow_parts(x))
  is_frame <- is.data.frame(x)
  count <- if (is_frame) .row_names_info(x, 2L) else NROW(x)
  read <- function(number, rows) {
    if (is_frame) return(.subset2(x, number))
    matrix_column(x, number, if (is.null(rows)) seq_len(count) else rows)
  }
  list(
    num_rows = count, names = column_names(x), index = row_labels(x), read = read,
    reads_part = function(number) !is_frame
  )
}

is_table <- function(x) {
  if (inherits(x, LAZY_CLASSES)) return(is_lazy(x) || inherits(x, "ArrowTabular"))
  is.data.frame(x) || is.matrix(x) || inherits(x, c("zoo", "ts", "Matrix"))
}

other_tables <- function() sprintf("The session's tables: %s.", listed(tables_in(globalenv())))

value_at <- function(name, path) {
  known <- names(globalenv())
  found <- match(name, as_utf8(known))
  if (is.na(found)) {
    message <- sprintf("There is no variable `%s`. %s", name, other_tables())
    fail("VARIABLE_NOT_FOUND", message, name, tables_in(globalenv()))
  }
  x <- bound_value(known[[found]], globalenv(), name)
  for (step in path) {
    x <- child_value(x, step, name)
    name <- paste0(name, "$", step)
  }
  x
}

table_value <- function(name, path) {
  x <- value_at(name, path)
  if (is_table(x)) return(x)
  name <- paste(c(name, path), collapse = "$")
  inside <- tables_in(x)
  advice <- if (inherits(x, "DBIConnection")) {
    "Its tables can be queried once dplyr::tbl has named them."
  } else if (length(inside)) {
    sprintf("It holds tables: add one of %s to `path`.", listed(inside))
  } else {
    other_tables()
  }
  problem <- if (inherits(x, LAZY_CLASSES)) {
    "a lazy object that cannot be queried here. Collect a part of it, or use positron_evaluate"
  } else {
    "not a data frame or a matrix"
  }
  fail("NOT_A_TABLE", sprintf("`%s` (%s) is %s. %s", name, class(x)[[1L]], problem, advice))
}

bound_value <- function(binding, scope, name) {
  kind <- binding_kind(binding, scope)
  if (kind == "value") return(get(binding, scope, inherits = FALSE))
  problem <- "`%s` (%s) would run code if it were read. Use positron_evaluate."
  fail("NOT_A_TABLE", sprintf(problem, name, kind))
}

# An environment, or a list with a name for each item, as positron_variables names them.
children <- function(x) {
  if (typeof(x) == "environment") return(x)
  items <- if (typeof(x) == "list") bare(x, "names") else if (!is.atomic(x)) attributes(x)
  given <- if (is.null(names(items))) character(length(items)) else as_utf8(names(items))
  unnamed <- which(is.na(given) | !nzchar(given))
  structure(as.list(items), names = replace(given, unnamed, sprintf("[[%d]]", unnamed)))
}

child_names <- function(family) {
  if (typeof(family) == "list") names(family) else ls(family, all.names = TRUE, sorted = FALSE)
}

child_value <- function(x, step, name) {
  family <- children(x)
  known <- child_names(family)
  found <- match(step, as_utf8(known))
  if (is.na(found) && is.list(family) && grepl("^\\[*[0-9]+\\]*$", step)) {
    found <- match(as.numeric(gsub("[^0-9]", "", step)), seq_along(known))
  }
  if (is.na(found)) {
    message <- sprintf("`%s` has no child `%s`. Its children: %s.", name, step, listed(known))
    fail("VARIABLE_NOT_FOUND", message, step, known)
  }
  if (is.list(family)) return(family[[found]])
  bound_value(known[[found]], family, paste0(name, "$", step))
}

tables_in <- function(x) {
  family <- children(x)
  known <- child_names(family)
  if (is.list(family)) {
    first <- seq_len(min(length(family), 10000L))
    return(known[first][vapply(family[first], is_table, NA)])
  }
  holds_table <- function(name) {
    binding_kind(name, family) == "value" && is_table(mget(name, family)[[1L]])
  }
  sort(as_utf8(Filter(holds_table, known)), method = "radix")
}

listed <- function(names) {
  if (!length(names)) return("none")
  shown <- substr(first_of(names, MOST_NAMES_LISTED), 1L, 60L)
  more <- length(names) - length(shown)
  paste0("`", paste(shown, collapse = "`, `"), "`", if (more) sprintf(" and %d more", more))
}

problem_of <- function(error) {
  substr(gsub("\\s+", " ", paste(as_utf8(conditionMessage(error)), collapse = " ")), 1L, 200L)
}
