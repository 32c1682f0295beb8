# The figures of a table's columns.

GOLDEN_RATIO <- 0.6180339887498949

summarise <- function(name, columns, offset, most_columns, most_commonest, sampling, path = list()) {
  table <- open_table(name, path)
  lapply(columns, table$position)
  labels <- if (length(columns)) as.character(columns) else table$labels
  labels <- labels[seq_along(labels) > offset & seq_along(labels) <= offset + most_columns]
  if (!is.null(table$lazy)) {
    schemas <- lapply(labels, column_schema, table = table)
    return(list(num_columns = length(table$labels), index_columns = list(), columns = schemas))
  }
  count <- as.double(table$num_rows)
  is_huge <- count > sampling$most_rows || count * length(labels) > sampling$most_cells
  sample <- if (is_huge && count > sampling$rows) spread(sampling$rows, count)
  list(
    num_rows = table$num_rows,
    num_columns = length(table$labels),
    index_columns = as.list(table$index_labels),
    sampled_rows = if (length(sample)) length(sample),
    columns = lapply(labels, profile_column, table, sample, most_commonest)
  )
}

# One row from each of `size` stretches, out of step with any cycle and with no random seed.
spread <- function(size, count) {
  numbers <- seq_len(size) - 1
  starts <- floor(numbers * (count / size))
  starts + floor((numbers * GOLDEN_RATIO) %% 1 * diff(c(starts, count))) + 1
}

profile_column <- function(label, table, sample, most_commonest) {
  profile <- column_schema(table, label)
  if (!is.null(profile$error)) return(profile)
  tryCatch(
    {
      sampled <- answers(expendable(table$column(label, sample)))
      blocks <- block_reader(table, label, if (is.null(sample)) sampled)
      profile$missing <- sum(unlist(blocks(missing_count)))
      sampled <- take(sampled, which(!is_missing(sampled)))
      figures <- sample_figures(sampled, most_commonest)
      # A class's least value in a sample is not that of the column.
      if (!is.null(sample)) figures[c("min", "max")] <- NULL
      c(profile, figures, exact_figures(sampled, blocks))
    },
    error = function(error) c(profile, error = problem_of(error))
  )
}

# Gives a function that applies another to each block of a column's rows.
block_reader <- function(table, label, whole) {
  if (is.null(whole) && is_complete(table$original(label))) whole <- table$column(label)
  if (!is.null(whole)) return(function(apply) list(apply(whole)))
  read <- function(rows) answers(table$column(label, rows))
  function(apply) by_blocks(table$num_rows, function(rows) apply(read(rows)))
}

# On such numbers `min`, `max` and `mean` neither copy nor materialise anything.
is_complete <- function(x) is_plain(x) && is.numeric(x) && length(x) && !anyNA(x)

missing_count <- function(x) if (has_missing(x)) as.double(sum(is_missing(x))) else 0

# The mean and the extremes of some rows. They are combined with those of the other rows.
block_totals <- function(x) {
  if (is_complete(x)) return(list(count = length(x), mean = mean(x), extremes = c(min(x), max(x))))
  values <- if (is_plain(x)) x else numbers(x)
  count <- length(values) - if (anyNA(values)) sum(is.na(values)) else 0
  key <- if (inherits(x, "integer64")) int64_ranks(x, values) else values
  list(
    count = count,
    # Unlike `mean`, this makes no copy to leave out missing values.
    mean = .colMeans(values, length(values), 1L, na.rm = count < length(values)),
    extremes = bare(take(x, c(which.min(key), which.max(key))))
  )
}

# Exact among the least and the greatest, which doubles may not tell apart.
int64_ranks <- function(x, values) {
  rows <- which(values == min(values, na.rm = TRUE) | values == max(values, na.rm = TRUE))
  replace(rep(NA_integer_, length(x)), rows, sort_key(take(x, rows)))
}

exact_figures <- function(x, blocks) {
  if (kind_of(x) %in% c("string", "object")) return(NULL)
  totals <- do.call(rbind, blocks(block_totals))
  counts <- unlist(totals[, "count"])
  means <- unlist(totals[, "mean"])[counts > 0]
  counts <- counts[counts > 0]
  if (kind_of(x) == "boolean") return(list(trues = round(sum(means * counts))))
  if (!length(counts)) return(NULL)
  extremes <- like(unlist(totals[, "extremes"]), x)
  key <- if (inherits(x, "integer64")) sort_key(extremes) else numbers(extremes)
  extremes <- cells(take(extremes, c(which.min(key), which.max(key))))
  mean <- sum(means * (counts / sum(counts)))
  list(min = raw_json(extremes[[1L]]), max = raw_json(extremes[[2L]]), mean = as_cell(mean, x))
}

# `x` has no missing value.
sample_figures <- function(x, most_commonest) {
  kind <- kind_of(x)
  if (kind == "object" && !is_by_class(x)) return(list(distinct = NROW(unique(x))))

  key <- exact_key(x)
  sorted <- order(key, method = "radix")
  runs <- rle(key[sorted])$lengths
  top <- if (length(runs) > most_commonest) which(runs > 1L) else seq_along(runs)
  top <- first_of(top[order(-runs[top], method = "radix")], most_commonest)
  values <- cells(take(x, sorted[cumsum(runs)[top]]), 100L)
  commonest <- lapply(seq_along(top), function(rank) {
    list(value = raw_json(values[[rank]]), count = runs[[top[[rank]]]])
  })
  c(list(distinct = length(runs), commonest = commonest), switch(kind,
    string = list(empty = sum(!nzchar(as.character(x)))),
    boolean = NULL,
    object = if (length(x) && is_class_ordered(x)) class_extremes(x, sorted),
    spread_figures(numbers(x)[sorted], x)
  ))
}

class_extremes <- function(x, sorted) {
  extremes <- cells(take(x, sorted[c(1L, length(sorted))]), 100L)
  list(min = raw_json(extremes[[1L]]), max = raw_json(extremes[[2L]]))
}

spread_figures <- function(sorted, x) {
  count <- length(sorted)
  if (!count) return(NULL)
  quartiles <- lapply(1 + (count - 1) * c(0.25, 0.5, 0.75), function(place) {
    below <- sorted[[floor(place)]]
    above <- sorted[[ceiling(place)]]
    between <- if (below == above) below else below + (above - below) * (place %% 1)
    as_cell(if (is.nan(between)) below + above else between, x)
  })
  is_number <- count > 1L && kind_of(x) %in% c("integer", "floating")
  stdev <- if (is_number) as_cell(sqrt(sum((sorted - mean(sorted))^2) / (count - 1L)), x)
  list(quartiles = quartiles, stdev = stdev)
}

# A figure that was computed from `numbers(x)`, in the form of the values of `x`.
as_cell <- function(number, x) {
  if (is.na(number)) return(NULL)
  raw_json(cells(switch(kind_of(x),
    date = , datetime = like(number, x), interval = .difftime(number, "secs"), number
  )))
}
