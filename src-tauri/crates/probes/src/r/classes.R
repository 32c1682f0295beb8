# What a vector's class says of its values.
#
# `as_column` gives any vector one of a few forms that the other programs know: a bare vector, one
# of NATIVE_CLASSES, a matrix, a data frame, a bare list, or a `by_class`. The last holds row
# numbers into a vector that only its own methods can read.

NATIVE_CLASSES <- c("factor", "Date", "POSIXct", "difftime", "integer64")
# Their methods add a label, a unit or a position to values that are what they seem.
ANNOTATING_CLASSES <- c("haven_labelled", "units", "object_size", "ts", "zoo", "table", "noquote")
# What says which values a bare vector's codes stand for.
CODE_ATTRIBUTES <- c("labels", "na_values", "na_range")
MOST_VALUES_TRIED <- 1000L

first_of <- function(x, count) x[seq_len(min(length(x), count))]

# Calls a generic of base R as the console would, so that the user's own methods are found too.
ask <- function(generic, x, rows = NULL) {
  callee <- if (isS4(x)) s4_method(generic, x)
  if (is.null(callee)) callee <- call("::", quote(base), as.name(generic))
  request <- if (is.null(rows)) quote(f(x)) else quote(f(x, rows))
  if (!is.null(rows) && length(dim(x)) == 2L) request <- quote(f(x, rows, , drop = FALSE))
  request[[1L]] <- callee
  eval(request, list(x = x, rows = rows), globalenv())
}

s4_method <- function(generic, x) {
  if (is.null(methods::getGeneric(generic))) return(NULL)
  method <- methods::selectMethod(generic, class(x), optional = TRUE)
  if (!isS4(method) || identical(as.character(method@defined)[[1L]], "ANY")) return(NULL)
  methods::getGeneric(generic)
}

s3_method <- function(generic, class) {
  name <- paste0(generic, ".", class)
  method <- get0(name, globalenv(), "function")
  if (is.null(method)) get0(name, .__S3MethodsTable__., "function", FALSE) else method
}

has_method <- function(generic, x, classes = if (isS4(x)) .class2(x) else oldClass(x)) {
  for (class in classes) if (!is.null(s3_method(generic, class))) return(TRUE)
  isS4(x) && !is.null(s4_method(generic, x))
}

element_count <- function(x) {
  if (!is.object(x)) return(NROW(x))
  if (length(dim(x)) > 1L) dim(x)[[1L]] else ask("length", x)
}

bare <- function(x, kept = character()) {
  if (is.null(attributes(x))) return(x)
  kept <- attributes(x)[intersect(kept, names(attributes(x)))]
  if (isS4(x)) x <- asS4(x, FALSE, FALSE)
  attributes(x) <- kept
  x
}

# Some elements of any vector. A class with no `[` of its own keeps its attributes all the same.
slice <- function(x, rows) {
  if (!is.object(x) && length(dim(x)) < 2L) return(x[rows])
  if (length(dim(x)) > 1L || has_method("[", x)) {
    part <- ask("[", x, rows)
    if (is.object(part) || !is.object(x) || inherits(x, ANNOTATING_CLASSES)) return(part)
  }
  part <- if (length(dim(x)) > 1L) .subset(x, rows, TRUE, drop = FALSE) else .subset(x, rows)
  others <- attributes(x)[setdiff(names(attributes(x)), c("names", "dim", "dimnames", "tsp"))]
  # An attribute may be as long as a short vector by chance.
  own <- if (element_count(x) > 2L) own_attributes(x)
  others[own] <- lapply(others[own], slice, rows)
  attributes(part) <- c(attributes(part)[setdiff(names(attributes(part)), names(others))], others)
  if (isS4(x)) asS4(part) else part
}

# The names of the attributes or slots that hold something for each element.
own_attributes <- function(x) {
  shared <- c("class", ".S3Class", "names", "dim", "dimnames", "tsp", "levels", "labels")
  given <- attributes(x)[setdiff(names(attributes(x)), shared)]
  is_vector <- vapply(given, function(each) is.atomic(each) || typeof(each) == "list", NA)
  names(given)[is_vector & vapply(given, NROW, 0) == element_count(x)]
}

without_asis <- function(x) {
  if (!isS4(x) && inherits(x, "AsIs")) oldClass(x) <- setdiff(oldClass(x), "AsIs")
  x
}

as_column <- function(x) {
  x <- without_asis(x)
  if (is.data.frame(x) || is_by_class(x)) return(x)
  if (inherits(x, "POSIXlt")) return(as.POSIXct(x))
  if (is_formatted(x)) return(by_class(x))
  if (length(dim(x)) > 1L && dim(x)[[1L]] != length(bare(x))) return(matrix_of_rows(x))
  if (!is.atomic(x)) return(nested_column(x))
  if (inherits(x, NATIVE_CLASSES)) return(like(bare(x), x))
  if (inherits(x, "haven_labelled_spss")) return(bare(x, CODE_ATTRIBUTES))
  values <- bare(x, "labels")
  if (!is.object(x) || inherits(x, ANNOTATING_CLASSES)) return(values)
  converts_itself <- has_method("as.double", x, setdiff(.class2(x), "vctrs_vctr"))
  if (is.numeric(values) && converts_itself) values <- bare(ask("as.double", x))
  if (has_method("is.na", x)) values[class_missing(x)] <- NA
  values
}

matrix_of_rows <- function(x) {
  if (length(dim(x)) > 2L) return(matrix(bare(x), dim(x)[[1L]]))
  if (inherits(x, NATIVE_CLASSES)) x else bare(x, c("dim", "dimnames"))
}

nested_column <- function(x) {
  if (typeof(x) != "list") stop("its class is no vector that can be formatted")
  if (is_record(x)) list2DF(bare(x, "names")) else bare(x)
}

# A list of fields, each with a value for every element.
is_record <- function(x) {
  typeof(x) == "list" && has_method("length", x) &&
    all(vapply(bare(x), element_count, 0) == element_count(x))
}

like <- function(values, x) {
  own <- if (is.object(x)) c("levels", "tzone", "units", "source", "seconds") else CODE_ATTRIBUTES
  attributes(values) <- attributes(x)[intersect(own, names(attributes(x)))]
  known <- c("ordered", "POSIXt", "by_class", NATIVE_CLASSES)
  if (is.object(x)) oldClass(values) <- intersect(.class2(x), known)
  values
}

by_class <- function(x) {
  rows <- seq_len(element_count(x))
  structure(rows, source = list(x), seconds = seconds_of(x), class = "by_class")
}

is_by_class <- function(x) inherits(x, "by_class")

source_of <- function(x) attr(x, "source")[[1L]]

# The elements that a `by_class` with no missing row number stands for.
elements_of <- function(x) {
  is_whole <- length(x) == element_count(source_of(x)) && !is.unsorted(bare(x), strictly = TRUE)
  if (is_whole) source_of(x) else slice(source_of(x), bare(x))
}

# Of the classes that are known to be exact durations. A month or a year has no fixed length.
seconds_of <- function(x) {
  is_lubridate <- identical(attr(class(x), "package"), "lubridate")
  if (inherits(x, "ITime") || (is_lubridate && inherits(x, "Duration"))) return(as.double(bare(x)))
  if (!is_lubridate || !inherits(x, "Period")) return(NULL)
  if (any(x@year != 0 | x@month != 0, na.rm = TRUE)) return(NULL)
  bare(x) + 60 * x@minute + 3600 * x@hour + 86400 * x@day
}

# Whether the values that `x` stores are other than those that its class shows.
is_formatted <- function(x) {
  if (!is.object(x) || inherits(x, c(ANNOTATING_CLASSES, "data.frame", "POSIXlt"))) return(FALSE)
  if (inherits(x, "integer64")) {
    return(has_method("format", x, setdiff(.class2(x), c("integer64", "vctrs_vctr"))))
  }
  if (inherits(x, NATIVE_CLASSES)) return(FALSE)
  if (!is.null(seconds_of(x))) return(TRUE)
  is_shown <- has_method("format", x) || has_method("as.character", x)
  if (!is.atomic(x) || length(dim(x)) > 1L) return(is_shown && formats_each_element(x))
  if (!is_shown && !has_method("xtfrm", x)) return(FALSE)
  !tryCatch(is_as_stored(x), error = function(error) FALSE)
}

# Tells a vector from an object that merely has a `format` method, such as a model.
formats_each_element <- function(x) {
  if (!is.atomic(x) && !typeof(x) %in% c("list", "S4", "object")) return(FALSE)
  if (inherits(x, "list") || length(dim(x)) > 2L) return(FALSE)
  if (!is.atomic(x) && !has_method("[", x) && !has_method("length", x)) return(FALSE)
  tryCatch(
    {
      first <- first_elements(x, 3L)
      text <- own_text(first)
      is.character(text) && length(text) == element_count(first)
    },
    error = function(error) FALSE
  )
}

first_elements <- function(x, count) if (element_count(x) > count) slice(x, seq_len(count)) else x

# Tries distinct values from the least to the greatest, as an odd code is often one of those.
is_as_stored <- function(x) {
  count <- element_count(x)
  if (count != length(bare(x))) return(FALSE)
  if (count > 1e6) x <- slice(x, round(seq(1, count, length.out = 1e6)))
  if (is.complex(x) || is.raw(x)) return(FALSE)
  rows <- which(!duplicated(identities(x)) & !class_missing(x) & !is.na(bare(x)))
  if (!length(rows)) return(TRUE)
  rows <- rows[order(bare(x)[rows], method = "radix")]
  x <- slice(x, rows[unique(round(seq(1, length(rows), length.out = MOST_VALUES_TRIED)))])
  values <- bare(x)
  if (has_method("xtfrm", x)) {
    key <- bare(ask("xtfrm", x))
    if (is.unsorted(key) && !identical(order(key), order(values))) return(FALSE)
  }
  text <- trimws(bare(own_text(x)))
  # Such a `format` is about the whole object, and says nothing against its elements.
  if (length(text) != length(values)) return(TRUE)
  if (is.numeric(values)) reads_as(text, values) else identical(text, trimws(values))
}

# Whether each text is its number, to the digits that it has.
reads_as <- function(text, numbers) {
  text <- sub(getOption("OutDec"), ".", text, fixed = TRUE)
  shown <- as.numeric(text)
  decimals <- nchar(sub("^[^.]*\\.?([0-9]*).*", "\\1", text))
  exponent <- ifelse(grepl("e", text, fixed = TRUE), as.numeric(sub(".*e", "", text)), 0)
  slack <- pmax(10^(exponent - decimals) / 2, abs(numbers) / 1000)
  isTRUE(all(shown == numbers | abs(shown - numbers) <= slack))
}

own_text <- function(x) {
  by_format <- has_method("format", x) || !has_method("as.character", x)
  ask(if (by_format) "format" else "as.character", x)
}

class_missing <- function(x) {
  missing <- if (typeof(x) != "S4" || has_method("is.na", x)) ask("is.na", x)
  if (length(missing) == element_count(x)) return(bare(missing))
  if (is.matrix(missing)) rowSums(missing) > 0 else is.na(own_text(x))
}

# NA where the value is missing. A short vector is formatted whole, so that its pages agree.
class_text <- function(x) {
  rows <- bare(x)
  text <- rep(NA_character_, length(rows))
  if (all(is.na(rows))) return(text)
  is_short <- element_count(source_of(x)) <= MOST_VALUES_TRIED
  elements <- if (is_short) source_of(x) else slice(source_of(x), rows[!is.na(rows)])
  shown <- trimws(as_utf8(as.character(bare(own_text(elements)))))
  if (length(shown) != element_count(elements)) stop("its format gives no text for each value")
  shown[class_missing(elements)] <- NA
  if (is_short) shown[rows] else replace(text, !is.na(rows), shown)
}

# For each element, the position of the first that stores just the same.
identities <- function(x) {
  count <- element_count(x)
  if (is.atomic(x) && !is.object(x) && length(dim(x)) < 2L) return(match(x, x))
  parts <- if (inherits(x, "integer64")) {
    halves(x)
  } else if (is.data.frame(x) || is_record(x)) {
    bare(x)
  } else if (length(dim(x)) == 2L) {
    lapply(seq_len(dim(x)[[2L]]), function(column) bare(.subset(x, seq_len(count), column)))
  } else if (is.atomic(x)) {
    list(bare(x))
  } else if (typeof(x) == "list") {
    list(vapply(bare(x), function(item) rawToChar(serialize(item, NULL, ascii = NA)), ""))
  }
  if (is.object(x) && !is.data.frame(x)) parts <- c(parts, attributes(x)[own_attributes(x)])
  is_packed <- !length(parts) || any(vapply(parts, element_count, 0) != count)
  if (is_packed) parts <- list(bare(own_text(x)))
  Reduce(function(outer, inner) identities(outer * (count + 1) + inner), lapply(parts, identities))
}

# Which codes of a bare vector SPSS counts as missing. Read here, since haven need not be loaded.
is_missing_code <- function(x) {
  values <- bare(x)
  range <- attr(x, "na_range", exact = TRUE)
  is_within <- if (length(range)) !is.na(values) & values >= range[[1L]] & values <= range[[2L]]
  is_listed <- values %in% attr(x, "na_values", exact = TRUE)
  if (length(range)) is_listed | is_within else is_listed
}

has_missing_codes <- function(x) {
  !is.object(x) && any(c("na_values", "na_range") %in% names(attributes(x)))
}

# A column with NA in place of each missing code.
answers <- function(x) {
  if (is.object(x) || length(dim(x))) return(x)
  if (has_missing_codes(x)) replace(bare(x), is_missing_code(x), NA) else bare(x)
}

# Reads the bits itself, since bit64 need not be loaded. `high` is NA where the value is missing.
halves <- function(x) {
  bytes <- writeBin(bare(x), raw(), endian = "little")
  words <- as.double(readBin(bytes, "integer", length(bytes) / 4L, endian = "little"))
  words[is.na(words)] <- -2^31
  dim(words) <- c(2L, length(words) / 2L)
  high <- words[2L, ]
  low <- words[1L, ] %% 2^32
  list(high = replace(high, high == -2^31 & low == 0, NA), low = low)
}
