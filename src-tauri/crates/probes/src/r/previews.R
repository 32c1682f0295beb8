# A short text for a value, which means what its class says. Only methods from packages are called.

PREVIEW_ELEMENTS <- 20L
SHORT_PREVIEW <- 200L
LONG_PREVIEW <- 1024L
# So that a short preview has room for the count after it.
LONGEST_CALL <- 150L
SHORT_TYPES <- c(logical = "lgl", integer = "int", double = "dbl", character = "str", complex = "cplx")
# What taking and formatting some elements may call.
GENERICS <- c(
  "[", "[[", "$", "length", "names", "names<-", "dim", "dimnames", "levels", "is.na", "format",
  "as.character", "as.double", "toString", "vec_proxy", "vec_restore"
)
# These have one form in all our answers.
STANDARD_CLASSES <- c("factor", "Date", "POSIXct", "integer64")

is_frame <- function(x) "data.frame" %in% oldClass(x)

# FALSE if a method of the class is the user's own, or if calling one would load a package.
has_package_methods <- function(x) {
  if (!is.object(x)) return(TRUE)
  if (isS4(x) && !isTRUE(attr(oldClass(x), "package") %in% loadedNamespaces())) return(FALSE)
  methods <- outer(GENERICS, .class2(x), paste, sep = ".")
  if (any(vapply(methods, exists, NA, envir = globalenv(), inherits = FALSE))) return(FALSE)
  registered <- Filter(is.function, mget(methods, .__S3MethodsTable__., ifnotfound = list(NULL)))
  !any(vapply(registered, function(method) identical(topenv(environment(method)), globalenv()), NA))
}

# Whether each element has a text of its own, also where it is stored as a row or in fields.
is_vector_by_class <- function(x) {
  if (is.null(x) || is_frame(x)) return(FALSE)
  if (is.atomic(x) && length(attr(x, "dim", exact = TRUE)) != 2L) return(TRUE)
  if (!is.object(x) || !has_package_methods(x)) return(FALSE)
  if (is.atomic(x)) return(length(x) != length(unclass(x)))
  inherits(x, c("POSIXlt", "numeric_version", "vctrs_rcrd"))
}

extents_of <- function(x) {
  if (is_frame(x)) return(c(.row_names_info(x, 2L), length(unclass(x))))
  if (is.object(x) && is_vector_by_class(x) && has_package_methods(x) && length(dim(x)) < 3L) {
    return(length(x))
  }
  extents <- attr(x, if (typeof(x) == "S4") "Dim" else "dim", exact = TRUE)
  is_counted <- is_vector_by_class(x) || (is_list(x) && !is.object(x))
  if (is.numeric(extents)) extents else if (is_counted) length(unclass(x))
}

is_list <- function(x) typeof(x) %in% c("list", "pairlist", "expression")

display_type <- function(x, extents) {
  type <- if (is.atomic(x) && !is.object(x)) SHORT_TYPES[typeof(x)] else class(x)[[1L]]
  if (is.na(type) || (is.language(x) && !is.object(x))) type <- typeof(x)
  if ("factor" %in% oldClass(x) && is.null(attr(x, "is_element"))) {
    type <- sprintf("fct(%d)", length(attr(x, "levels")))
  }
  if (!length(extents) || (identical(extents, 1L) && is_vector_by_class(x))) return(unname(type))
  sprintf("%s [%s]", type, paste(sprintf("%.0f", as.numeric(extents)), collapse = ", "))
}

preview <- function(x, room, depth = 2L) {
  if (is.null(x)) return("NULL")
  tag <- class_tag(x)
  if (is_vector_by_class(x)) {
    return(paste(c(if (depth == 2L) annotations(x), elements_preview(x, room)), collapse = " "))
  }
  extents <- if (!"duckplyr_df" %in% oldClass(x)) as.numeric(extents_of(x))
  if (length(extents) == 2L) {
    return(sprintf("[%.0f rows x %.0f columns] %s", extents[[1L]], extents[[2L]], tag))
  }
  if (is.function(x)) return(sprintf("function(%s)", paste(names(formals(x)), collapse = ", ")))
  if (is.symbol(x) || is.call(x)) return(code_line(x))
  if (!depth) return(tag)
  if (typeof(x) == "environment") return(paste0(if (is.object(x)) tag, "{", some(ls(x), ", "), "}"))
  if (typeof(x) == "S4") return(fit_preview(tag, x, attributes(x)))
  if (!is_list(x)) return(tag)
  if (is.object(x)) fit_preview(tag, x, unclass(x)) else list_preview(x, room, depth)
}

# A model is known by its call, and by its formula where the call has only a name or a dot for it.
fit_preview <- function(tag, x, parts) {
  call <- if (is.call(parts[["call"]])) code_line(parts[["call"]])
  formula <- Find(is.call, list(parts[["terms"]], parts[["formula"]]))
  formula <- if (!is.null(formula)) code_line(`attributes<-`(formula, NULL))
  if (length(call) && length(formula) && grepl(formula, call, fixed = TRUE)) formula <- NULL
  count <- if (length(c(call, formula))) observations(x, parts)
  if (length(count) && length(call)) call <- shorten(call, LONGEST_CALL)
  about <- c(call, if (length(count)) sprintf("n = %.0f", count), formula)
  trimws(paste(tag, paste(about, collapse = "; ")))
}

# By the package's own `nobs`, unless the model has an `n`: survival's `nobs` counts events.
observations <- function(x, parts) {
  if (!isNamespaceLoaded("stats") || !has_package_methods(x)) return(NULL)
  registered <- asNamespace("stats")$.__S3MethodsTable__.
  method <- Find(is.function, mget(paste0("nobs.", .class2(x)), registered, ifnotfound = list(NULL)))
  if (is.null(method) || !isNamespace(environment(method))) return(NULL)
  count <- if (is.null(parts[["n"]])) tryCatch(method(x), error = function(error) NULL) else parts[["n"]]
  if (is.numeric(count) && length(count) == 1L) count
}

list_preview <- function(x, room, depth) {
  x <- as.list(first_of(x, PREVIEW_ELEMENTS + 1L))
  items <- character()
  for (index in seq_along(x)) {
    name <- as_utf8(c(names(x)[index], "")[[1L]])
    items[[index]] <- paste0(name, if (nzchar(name)) " = ", preview(x[[index]], room, depth - 1L))
    if (sum(nchar(items, "bytes")) > 4L * room) break
  }
  paste0("[", some(items, ", "), "]")
}

elements_preview <- function(x, room) {
  if (!has_package_methods(x) && !any(oldClass(x) %in% STANDARD_CLASSES)) {
    stored <- .subset(x, seq_len(min(length(unclass(x)), PREVIEW_ELEMENTS + 1L)))
    return(sprintf("<%s> stored as %s", oldClass(x)[[1L]], elements_preview(stored, room)))
  }
  standard <- intersect(oldClass(x), STANDARD_CLASSES)
  if (is.object(x) && !length(standard)) return(formatted_elements(x))
  first <- .subset(x, seq_len(min(length(unclass(x)), PREVIEW_ELEMENTS + 1L)))
  names <- names(first)
  first <- if (identical(standard, "factor")) {
    attr(x, "levels")[first]
  } else {
    structure(as.vector(first), tzone = attr(x, "tzone"), class = if (length(standard)) standard)
  }
  if (is.double(first) && !is.object(first)) {
    is_exact <- length(first) == 1L | (!is.na(first) & first == round(first))
    return(in_a_row(sprintf(ifelse(is_exact, "%.15g", "%.7g"), first), names))
  }
  if (is.logical(first) && !is.object(first)) return(in_a_row(paste(first), names))
  in_a_row(sub("^null$", "NA", scalars(first, 8L * room)), names)
}

in_a_row <- function(texts, names) {
  if (!length(names)) return(some(texts, " "))
  some(paste0(as_utf8(names), ifelse(nzchar(names), " = ", ""), texts), ", ")
}

formatted_elements <- function(x) {
  first <- if (length(x) > PREVIEW_ELEMENTS) x[seq_len(PREVIEW_ELEMENTS + 1L)] else x
  formatted <- format(first)
  text <- trimws(as_utf8(as.character(formatted)))
  # Quotes show where a text ends, also to the masking of secrets.
  if (is.character(x)) text <- ifelse(is.na(unclass(first)), text, json_strings(text))
  labels <- attr(x, "labels", exact = TRUE)
  if (is.atomic(labels) && length(names(labels))) {
    stored <- as.vector(unclass(first))
    label <- as_utf8(names(labels))[match(stored, unclass(labels), incomparables = NA)]
    text <- paste0(text, ifelse(is.na(first) & !is.na(stored), " (NA)", ""))
    text <- paste0(text, ifelse(is.na(label), "", paste0(" [", label, "]")))
  }
  names <- if (inherits(first, "zoo")) format(stats::time(first)) else names(formatted)
  in_a_row(text, names)
}

# What is said of a vector as a whole. It comes first, so that a cut leaves it.
annotations <- function(x) {
  label <- attr(x, "label", exact = TRUE)
  levels <- if ("factor" %in% oldClass(x) && is.null(attr(x, "is_element"))) attr(x, "levels")
  separator <- if ("ordered" %in% oldClass(x)) " < " else ", "
  c(
    if (is.character(label) && length(label) == 1L) sprintf("(%s)", shorten(label, 80L)),
    if (length(levels)) sprintf("(%d levels: %s)", length(levels), shorten(some(levels, separator), 80L))
  )
}

some <- function(texts, separator) {
  shown <- as_utf8(as.character(first_of(texts, PREVIEW_ELEMENTS)))
  paste(c(shown, if (length(texts) > PREVIEW_ELEMENTS) "..."), collapse = separator)
}

shorten <- function(text, room) {
  text <- as_utf8(text)
  if (nchar(text) <= room) text else paste0(substr(text, 1L, room), intToUtf8(0x2026))
}
