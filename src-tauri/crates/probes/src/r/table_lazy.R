# Queries a database table or an Arrow dataset with dplyr's verbs, so that its own engine does the
# work and only one page comes into R. What the engine cannot do exactly is refused.

ARROW_QUERIES <- c("Dataset", "arrow_dplyr_query")
MOST_ROWS_SKIPPED <- 100000L
# Arrow sorts in memory.
MOST_ROWS_SORTED <- 1000000L
TYPING_ROWS <- 100L
OPERATORS <- c(lt = "<", le = "<=", gt = ">", ge = ">=")

is_lazy <- function(x) inherits(x, c("tbl_sql", ARROW_QUERIES))

lazy_parts <- function(x, name, is_for_rows) {
  engine <- list(name = name, x = x, is_arrow = inherits(x, ARROW_QUERIES))
  engine$is_sqlite <- !engine$is_arrow && inherits(dbplyr::remote_con(x), "SQLiteConnection")
  empty <- pushed(engine, if (engine$is_arrow) {
    arrow_parts(arrow::as_arrow_table(arrow::infer_schema(x)), is_whole = FALSE)
  } else {
    fetch(engine, x, 0L)
  })
  first <- NULL
  read <- function(number, rows) {
    values <- empty$read(number, NULL)
    # With no rows there are no levels either.
    if (is.factor(values)) return(structure(character(), has_order = is.ordered(values)))
    if (!engine$is_sqlite || !is.logical(values)) return(values)
    # SQLite knows the type of a computed column only from its values.
    if (!is_for_rows) return(structure(list(), positron_codex_type = "unknown"))
    if (is.null(first)) first <<- pushed(engine, fetch(engine, x, TYPING_ROWS))
    values <- first$read(number, NULL)
    if (is.logical(values)) double() else values
  }
  list(names = empty$names, read = read, reads_part = function(number) FALSE, lazy = engine)
}

pushed <- function(engine, work) {
  # Where Arrow cannot compute on a table in memory, it warns, and then converts all of it.
  stop_short <- function(warning) {
    is_giving_up <- grepl("pulling data into R", conditionMessage(warning), ignore.case = TRUE)
    if (is_giving_up) stop("Arrow cannot compute this")
  }
  tryCatch(withCallingHandlers(work, warning = stop_short), error = function(error) {
    while (inherits(error$parent, "error")) error <- error$parent
    fail("FAILED", sprintf(
      "`%s` is a lazy table, and its engine failed (%s). Use positron_evaluate.",
      engine$name, problem_of(error)
    ))
  })
}

cannot_push <- function(engine, what, advice = "Use positron_evaluate.") {
  fail("INVALID_ARGUMENT", sprintf(
    "`%s` is a lazy table, which is never collected whole, and %s cannot be left to its engine. %s",
    engine$name, what, advice
  ))
}

fetch <- function(engine, x, count) {
  first <- utils::head(x, count)
  if (engine$is_arrow) return(arrow_parts(dplyr::compute(first), is_whole = FALSE))
  memory_parts(dplyr::collect(first))
}

# Names and values go in as parts of calls, never as text to parse. The calls see base R alone.
verb <- function(name, x, calls) {
  eval(as.call(c(getExportedValue("dplyr", name), quote(x), calls)), list(x = x), baseenv())
}

lazy_page <- function(table, filters, group_by, aggregates, sort, columns, offset, limit) {
  engine <- table$lazy
  if (offset > MOST_ROWS_SKIPPED) {
    what <- sprintf("an `offset` above %d", MOST_ROWS_SKIPPED)
    cannot_push(engine, what, "Filter on a sorted column instead.")
  }
  conditions <- lapply(filters, lazy_condition, table)
  x <- pushed(engine, verb("filter", dplyr::ungroup(engine$x), conditions))
  is_grouped <- length(group_by) || length(aggregates)
  if (is_grouped) {
    x <- lazy_groups(table, x, group_by, aggregates)
    named <- grouped_name
    by_keys <- lapply(seq_along(group_by) - 1, function(key) list(column = key, descending = FALSE))
    key_of <- function(column) as.name(named(column))
    sort <- c(sort, by_keys)
    sort <- sort[!duplicated(vapply(sort, `[[`, 0, "column"))]
  } else {
    named <- identity
    key_of <- function(column) lazy_column(table, column, "a sort", needs_order = TRUE)
    if (length(sort) && engine$is_arrow && pushed(engine, arrow_count(x)) > MOST_ROWS_SORTED) {
      what <- sprintf("a sort of more than %d rows", MOST_ROWS_SORTED)
      cannot_push(engine, what, "Filter or group first.")
    }
  }
  keys <- lapply(sort, function(each) key_of(each$column))
  parts <- pushed(engine, {
    if (length(sort)) x <- lazy_sorted(engine, x, keys, vapply(sort, `[[`, NA, "descending"))
    # Arrow forgets an order once its columns are dropped.
    if (!engine$is_arrow || !length(x$arrange_vars)) {
      x <- verb("select", x, lapply(unique(vapply(columns, named, "")), as.name))
    }
    fetch(engine, x, offset + limit + 1)
  })
  count <- max(min(parts$num_rows - offset, limit), 0)
  read <- function(each) {
    take(as_column(parts$read(match(named(each), parts$names), NULL)), offset + seq_len(count))
  }
  total <- if (parts$num_rows <= offset + limit) parts$num_rows
  list(count = count, total = total, columns = columns, read = read)
}

# Missing values last, as Arrow has them anyway.
lazy_sorted <- function(engine, x, keys, descending) {
  if (engine$is_arrow) {
    names(keys) <- sprintf("positron_codex_key_%d", seq_along(keys))
    x <- verb("mutate", x, keys)
    keys <- lapply(names(keys), as.name)
  }
  terms <- Map(function(key, is_descending) {
    c(if (!engine$is_arrow) flag(call("is.na", key)), if (is_descending) call("desc", key) else key)
  }, keys, descending)
  verb("arrange", x, unlist(terms))
}

arrow_count <- function(x) {
  as.double(dplyr::collect(verb("summarise", x, list(count = quote(n()))))$count)
}

flag <- function(condition) call("if_else", condition, 1L, 0L)

# A column as the engine is to compute on it. `what` names the work, for a refusal.
lazy_column <- function(table, label, what, needs_order = FALSE) {
  x <- table$column(label, integer())
  original <- table$original(label)
  is_factor <- !is.null(attr(original, "has_order"))
  is_known <- !is_by_class(x) && !length(value_labels(x)) && !has_missing_codes(x)
  if (!is_known || (needs_order && isTRUE(attr(original, "has_order")))) {
    what <- sprintf("%s on `%s`, whose class the engine does not know,", what, label)
    cannot_push(table$lazy, what)
  }
  name <- as.name(label)
  if (is_factor) return(call("as.character", name))
  has_nan <- table$lazy$is_arrow && kind_of(x) == "floating"
  if (has_nan) call("if_else", call("is.na", name), NA_real_, name) else name
}

lazy_condition <- function(filter, table) {
  engine <- table$lazy
  test <- filter$test
  column <- lazy_column(table, filter$column, "a filter", test %in% names(OPERATORS))
  # Arrow skips whole files for a filter on a bare column, and NaN passes none of these tests.
  if (is.call(column) && identical(column[[1L]], quote(if_else))) column <- as.name(filter$column)
  is_absent <- call("is.na", column)
  if (test == "is_missing") return(is_absent)
  is_any <- test == "not_missing" || (test == "not_in" && !length(filter$operands))
  if (is_any) return(call("!", is_absent))
  if (!length(filter$operands)) return(call("&", is_absent, call("!", is_absent)))
  values <- lazy_operands(engine, filter, table$column(filter$column, integer()))
  if (test == "contains" && engine$is_arrow) return(call("grepl", values, column, fixed = TRUE))
  if (test == "contains") return(call("str_detect", column, call("fixed", values)))
  if (test %in% names(OPERATORS)) return(call(OPERATORS[[test]], column, values))
  found <- call(if (length(filter$operands) == 1L) "==" else "%in%", column, values)
  if (test == "in") found else call("&", call("!", is_absent), call("!", call("(", found)))
}

lazy_operands <- function(engine, filter, x) {
  kind <- kind_of(x)
  operands <- filter$operands
  if (kind == "string") return(as.character(operands))
  amounts <- vapply(operands, as.numeric, 0)
  is_timed <- kind %in% c("date", "datetime", "interval")
  # SQLite keeps a date as a number or as text, as its writer chose.
  is_unsure <- !all(is.finite(amounts)) || kind == "interval" || (is_timed && engine$is_sqlite)
  if (is_unsure && !engine$is_arrow) {
    cannot_push(engine, sprintf("this filter on `%s`", filter$column))
  }
  if (is_timed || kind == "boolean") {
    return(switch(kind,
      boolean = as.logical(amounts),
      date = .Date(round(amounts / 86400e9)),
      datetime = .POSIXct(amounts / 1e9, attr(x, "tzone")),
      interval = .difftime(amounts / 1e9, "secs")
    ))
  }
  is_text <- vapply(operands, is.character, NA)
  digits <- replace(json_numbers(amounts), is_text, as.character(operands[is_text]))
  # dbplyr would write only 15 digits.
  if (!engine$is_arrow) {
    literals <- lapply(digits, dbplyr::sql)
    return(if (length(literals) == 1L) literals[[1L]] else as.call(c(quote(c), literals)))
  }
  is_large <- kind == "integer" && any(abs(amounts) > .Machine$integer.max) &&
    all(amounts %% 1 == 0 & abs(amounts) < 2^63)
  if (!is_large) return(amounts)
  bit64::as.integer64(ifelse(is_text, digits, sprintf("%.0f", amounts)))
}

# The result's columns are named for their positions.
grouped_name <- function(position) sprintf("positron_codex_%.0f", position + 1)

lazy_groups <- function(table, x, group_by, aggregates) {
  keys <- lapply(group_by, lazy_column, table = table, what = "grouping")
  names(keys) <- grouped_name(seq_along(keys) - 1L)
  # A summary must have a figure.
  steps <- list(before = keys, figures = list(positron_codex_rows = quote(n())), after = list())
  for (number in seq_along(aggregates)) {
    own <- lazy_figure(table, aggregates[[number]], grouped_name(length(keys) + number - 1L))
    steps <- Map(c, steps, own[names(steps)])
  }
  pushed(table$lazy, {
    x <- verb("group_by", verb("mutate", x, steps$before), lapply(names(keys), as.name))
    verb("mutate", verb("summarise", x, c(steps$figures, .groups = "drop")), steps$after)
  })
}

# The columns to compute before, in and after the summary.
lazy_figure <- function(table, aggregate, name) {
  fn <- aggregate$fn
  named <- function(suffix, call) structure(list(call), names = paste0(name, suffix))
  of <- function(suffix) as.name(paste0(name, suffix))
  # Engines differ on it, and Arrow only estimates it.
  if (fn == "median") cannot_push(table$lazy, "`median`")
  if (is.null(aggregate$column)) return(list(figures = named("", quote(n()))))
  input <- lazy_column(table, aggregate$column, sprintf("`%s`", fn), fn %in% c("min", "max"))
  count <- named("_count", call("sum", of("_flag"), na.rm = TRUE))
  figure <- call(if (fn == "distinct") "n_distinct" else fn, of("_in"), na.rm = TRUE)
  list(
    before = c(named("_in", input), named("_flag", flag(call("!", call("is.na", input))))),
    figures = c(count, if (fn != "count") named("", figure)),
    # For no values, SQL has no count, and Arrow a sum of 0.
    after = if (fn == "count") {
      named("", call("coalesce", of("_count"), 0L))
    } else if (table$lazy$is_arrow && fn %in% c("sum", "mean")) {
      named("", call("if_else", call(">", of("_count"), 0L), of(""), NA))
    }
  )
}
