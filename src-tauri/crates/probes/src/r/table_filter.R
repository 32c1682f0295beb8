# Tests a column against a filter's operands. NA does not pass.

COMPARISONS <- list(lt = `<`, le = `<=`, gt = `>`, ge = `>=`)

# Those of `rows` that pass. NULL stands for all rows.
passing_rows <- function(table, filter, rows) {
  count <- if (is.null(rows)) table$num_rows else length(rows)
  # What a class shows can depend on the values beside it.
  size <- if (is_text_only(table$column(filter$column, integer()))) max(count, 1) else BLOCK_ROWS
  unlist(by_blocks(count, size = size, function(block) {
    block <- among(rows, block)
    block[which(passes(table$column(filter$column, block), filter$test, filter$operands))]
  }))
}

among <- function(rows, positions) if (is.null(rows)) positions else rows[positions]

passes <- function(x, test, operands) {
  if (test == "is_missing") return(is_missing(x))
  if (test == "not_missing") return(!is_missing(x))
  if (is_text_only(x)) return(class_passes(x, test, as.character(operands)))
  if (length(value_labels(x)) || has_missing_codes(x)) return(code_passes(x, test, operands))
  if (is.ordered(x) && !is.null(COMPARISONS[[test]])) {
    return(compare(sort_key(x), test, level_rank(as_utf8(levels(x)), operands[[1L]])))
  }
  if (is.factor(x)) return(text_passes(levels(x), test, operands)[unclass(x)])
  if (is.character(x)) return(by_distinct(x, function(text) text_passes(text, test, operands)))
  if (inherits(x, "integer64")) {
    joined <- do.call(Map, c(list(c), lapply(operands, operand_halves), list(halves(x))))
    return(compare_ranks(pair_ranks(joined), test, length(operands)))
  }
  wanted <- vapply(operands, as.numeric, 0)
  wanted <- switch(kind_of(x),
    date = round(wanted / 86400e9), datetime = , interval = round(wanted / 1000), wanted
  )
  compare(sort_key(x), test, wanted)
}

level_rank <- function(levels, wanted) {
  if (wanted %in% levels) return(match(wanted, levels))
  fail("INVALID_ARGUMENT", sprintf(
    "`%s` is not a level of the ordered column. Its levels: %s.", wanted, listed(levels)
  ))
}

text_passes <- function(text, test, operands) {
  text <- as_utf8(text)
  wanted <- as.character(operands)
  if (test == "contains") return(grepl(wanted, text, fixed = TRUE, useBytes = TRUE) & !is.na(text))
  if (is.null(COMPARISONS[[test]])) return(compare(text, test, wanted))
  compare_ranks(ranks(c(wanted, text)), test, 1L)
}

# The first `count` ranks are those of the operands.
compare_ranks <- function(ranks, test, count) {
  is_operand <- seq_along(ranks) <= count
  compare(ranks[!is_operand], test, ranks[is_operand])
}

compare <- function(key, test, wanted) {
  if (!is.null(COMPARISONS[[test]])) return(COMPARISONS[[test]](key, wanted))
  found <- if (length(wanted) == 1L) key == wanted else key %in% wanted
  if (test == "in") found else !found & !is.na(key)
}

# An integer that a double cannot hold comes as text.
operand_halves <- function(operand) {
  if (!is.character(operand)) {
    high <- floor(operand / 2^32)
    return(list(high = high, low = operand - high * 2^32))
  }
  sign <- if (startsWith(operand, "-")) -1 else 1
  high <- low <- 0
  for (digit in utf8ToInt(sub("-", "", operand, fixed = TRUE)) - 48L) {
    low <- low * 10 + sign * digit
    high <- high * 10 + low %/% 2^32
    low <- low %% 2^32
  }
  list(high = high, low = low)
}

# A label stands for its codes. A missing code passes only where the filter asks for it by name.
code_passes <- function(x, test, operands) {
  labels <- value_labels(x)
  texts <- as_utf8(as.character(names(labels)))
  if (test == "contains") {
    is_own <- if (is.character(x)) passes(answers(x), test, operands) else FALSE
    return(is_own | is_among_codes(x, labels[text_passes(texts, test, operands)]))
  }
  codes <- unname(unlist(lapply(operands, function(operand) {
    label <- if (is.list(operand)) operand$label else if (is.character(x)) operand
    is_code <- is.null(label) ||
      (is.character(x) && (label %in% c(labels, bare(x)) || !label %in% texts))
    if (is_code) return(if (is.character(x)) operand else as.numeric(operand))
    if (label %in% texts) return(labels[texts == label])
    problem <- "`%s` is neither a number nor a label of the column. Its labels: %s."
    message <- sprintf(problem, label, listed(texts))
    fail("INVALID_ARGUMENT", message, label, texts)
  })))
  if (test == "in") return(is_among_codes(x, codes))
  if (test == "not_in") return(!is_among_codes(x, codes) & !is_missing(x))
  passes(answers(x), test, as.list(codes[1L]))
}

is_among_codes <- function(x, codes) {
  values <- if (is.character(x)) as_utf8(bare(x)) else bare(x)
  found <- values %in% codes[!is.na(codes)]
  if (anyNA(codes)) found | missing_tags(values) %in% setdiff(missing_tags(codes), "") else found
}

# An operand is a value as its class shows it, or else a number that the class itself orders by.
class_passes <- function(x, test, wanted) {
  is_ordering <- !is.null(COMPARISONS[[test]])
  # The value to compare with may be in a row that another filter has left out.
  whole <- by_class(source_of(x))
  keys <- class_keys(whole)
  distinct <- which(keys$identity == seq_along(whole))
  passing <- distinct_passes(take(whole, distinct), keys$order[distinct], test, wanted, is_ordering)
  passing[match(keys$identity[bare(x)], distinct)]
}

distinct_passes <- function(x, order, test, wanted, is_ordering) {
  if (!length(x)) return(logical())
  text <- class_text(x)
  if (test == "contains") return(text_passes(text, test, wanted))
  is_named <- text %in% wanted
  unknown <- setdiff(wanted, text)
  if (length(unknown) && length(x) <= MOST_VALUES_TRIED) {
    # Alone, a value may be shown with fewer digits.
    alone <- vapply(seq_along(x), function(row) class_text(by_class(elements_of(take(x, row)))), "")
    is_named <- is_named | alone %in% unknown
    unknown <- setdiff(unknown, alone)
  }
  amounts <- if (!all(is.na(as.numeric(unknown)))) class_amounts(elements_of(x))
  if (length(amounts)) {
    note <- "A number is compared with what as.numeric gives, which for %s is %s."
    add_note(sprintf(note, text[[1L]], json_numbers(amounts[[1L]])))
    if (is_ordering) return(compare(amounts, test, as.numeric(unknown)))
    is_named <- is_named | amounts %in% as.numeric(unknown)
  }
  if (!is_ordering) return(is_named == (test == "in"))
  if (!any(is_named)) {
    fail("INVALID_ARGUMENT", sprintf(paste(
      "A column of the class %s can be compared only with a value that it holds, such as `%s`,",
      "and not with `%s`. Use positron_evaluate."
    ), class(source_of(x))[[1L]], text[[1L]], wanted))
  }
  # Different values may be shown alike.
  compare(order, test, if (test %in% c("lt", "ge")) min(order[is_named]) else max(order[is_named]))
}

class_amounts <- function(elements) {
  if (!is.numeric(bare(elements)) || inherits(elements, "integer64")) return(NULL)
  numbers_by <- function(generic) as.double(bare(ask(generic, elements)))
  both <- tryCatch(lapply(c("as.double", "xtfrm"), numbers_by), error = function(error) NULL)
  if (identical(both[[1L]], both[[2L]])) both[[1L]]
}

# A remark for the answer to the query that is running.
add_note <- function(text) {
  signalCondition(structure(list(message = text), class = c("positron_codex_note", "condition")))
}
