# What a column holds, and what its class says of it.

MOST_LEVELS <- 100L
MOST_VALUE_LABELS <- 1000L
SHORT_TYPES <- c(double = "dbl", integer = "int", character = "str", logical = "lgl")

# A column that cannot be read has an `error`.
column_schema <- function(table, label) {
  place <- list(name = label, position = table$position(label) - 1L)
  c(place, tryCatch(
    column_meaning(table$column(label, integer()), table$original(label)),
    error = function(error) list(kind = "object", error = problem_of(error))
  ))
}

column_meaning <- function(x, original) {
  kind <- kind_of(x)
  class <- setdiff(c(attr(original, "positron_codex_type"), oldClass(original)), "AsIs")[1L]
  type_name <- if (is.factor(x)) {
    sprintf("fct(%d)", nlevels(x))
  } else if (is.atomic(x) && !is.object(x) && kind != "object") {
    SHORT_TYPES[[typeof(x)]]
  } else {
    c(class[!is.na(class)], class(x))[[1L]]
  }
  facts <- list(
    kind = kind, type_name = type_name, time_zone = if (kind == "datetime") time_zone_of(x),
    class = if (length(class) && !class %in% c(NA, NATIVE_CLASSES, "ordered", "POSIXlt")) class,
    label = one_text(attr(original, "label", exact = TRUE)),
    unit = unit_of(original)
  )
  if (is_text_only(x)) facts <- c(facts, formatted = TRUE, ordered = is_class_ordered(x))
  Filter(Negate(is.null), c(facts, if (is.factor(x)) level_facts(x) else code_facts(x)))
}

one_text <- function(x) {
  is_text <- is.character(x) && length(x) == 1L && !is.na(x) && nzchar(x)
  if (is_text) substr(as_utf8(bare(x)), 1L, 300L)
}

unit_of <- function(x) {
  unit <- attr(x, "units", exact = TRUE)
  if (!inherits(unit, "symbolic_units")) return(one_text(unit))
  above <- if (length(unit$numerator)) paste(unit$numerator, collapse = "*") else "1"
  one_text(paste(c(above, unit$denominator), collapse = "/"))
}

level_facts <- function(x) {
  levels <- levels(x)[!is.na(levels(x))]
  shown <- json_array(cells(first_of(levels, MOST_LEVELS), 100L))
  list(levels = shown, num_levels = length(levels), ordered = is.ordered(x))
}

code_facts <- function(x) {
  listing <- function(values) if (length(values)) json_array(cells(bare(values), 100L))
  labels <- value_labels(x)
  first <- first_of(labels, MOST_VALUE_LABELS)
  pairs <- sprintf("[%s,%s]", code_cells(unname(first)), cells(as.character(names(first)), 200L))
  list(
    value_labels = if (length(labels)) json_array(pairs),
    num_value_labels = if (length(labels)) length(labels),
    missing_values = listing(attr(x, "na_values", exact = TRUE)),
    missing_range = listing(attr(x, "na_range", exact = TRUE))
  )
}

# Codes, named by their labels.
value_labels <- function(x) {
  labels <- if (!is.object(x)) attr(x, "labels", exact = TRUE)
  if (is.atomic(labels) && !is.null(names(labels))) bare(labels, "names") else character()
}

code_cells <- function(codes) {
  tags <- missing_tags(codes)
  ifelse(nzchar(tags), json_strings(sprintf("NA(%s)", tags)), cells(codes, 100L))
}

# Stata and SAS tell missing values apart by a letter, which haven keeps in the bits of the NA.
missing_tags <- function(x) {
  tags <- character(length(x))
  rows <- if (is.double(x)) which(is.na(x))
  if (!length(rows)) return(tags)
  bytes <- writeBin(bare(x)[rows], raw(), endian = "little")[seq_along(rows) * 8L - 3L]
  replace(tags, rows, rawToChar(bytes, multiple = TRUE))
}
