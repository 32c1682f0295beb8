# Copies of values. Holding a value is enough to keep it, because R copies on change. But
# data.table writes into vectors, whoever else holds them.

LONGEST_COPIED_ATTRIBUTE <- 20000L

own_attributes <- function(x) {
  all <- attributes(x)
  if (is.null(all)) return(NULL)
  if (!is.null(all$row.names)) all$row.names <- .row_names_info(x, 0L)
  # data.table adds an index to a table that is only read.
  all[!names(all) %in% c(IGNORED_ATTRIBUTES, if (inherits(x, "data.table")) "index")]
}

# Shares nothing with `x` but its environments and its vectors of more than `longest` elements.
copy_of <- function(x, longest) {
  type <- typeof(x)
  if (!type %in% VECTOR_TYPES) return(x)
  count <- length(unclass(x))
  if (type != "list" && count > longest) return(x)
  copy <- .subset(x, seq_len(count))
  if (type == "list") copy <- lapply(unclass(copy), copy_of, longest)
  all <- attributes(x)
  if (is.null(all)) return(copy)
  own <- own_attributes(x)
  attributes(copy) <- c(
    lapply(own, function(part) copy_of(part, max(longest, LONGEST_COPIED_ATTRIBUTE))),
    all[names(all) %in% IGNORED_ATTRIBUTES]
  )
  asS4(copy, isS4(x), complete = FALSE)
}

has_contents <- function(x, copy) {
  if (typeof(x) != typeof(copy) || is_lazy(x)) return(FALSE)
  if (typeof(x) != "list") return(is_same(x, copy))
  if (length(unclass(x)) != length(unclass(copy))) return(FALSE)
  ours <- own_attributes(copy)
  theirs <- own_attributes(x)
  if (length(ours) != length(theirs) || !is_same(ours, theirs[names(ours)])) return(FALSE)
  for (index in seq_along(unclass(x))) {
    if (!has_contents(.subset2(x, index), .subset2(copy, index))) return(FALSE)
  }
  TRUE
}

is_same <- function(x, y) identical(x, y, num.eq = FALSE)

# A data.table needs room for more columns, which a copy lacks.
revive <- function(x) {
  if (typeof(x) != "list") return(x)
  if (inherits(x, "data.table") && isNamespaceLoaded("data.table")) return(data.table::copy(x))
  if (isS4(x) || is.data.frame(x)) x else `attributes<-`(lapply(unclass(x), revive), attributes(x))
}
