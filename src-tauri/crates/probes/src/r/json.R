# JSON in base R. Nothing here depends on the session's options or its character set.

# Marks text that is JSON already, so that `to_json` passes it through.
raw_json <- function(text) structure(text, class = "positron_codex_json")

# A JSON array, whatever its length, of elements that are JSON already.
json_array <- function(elements) raw_json(paste0("[", paste(elements, collapse = ","), "]"))

json_object <- function(keys, elements) {
  members <- paste0(json_strings(keys), ":", elements, collapse = ",", recycle0 = TRUE)
  raw_json(paste0("{", members, "}"))
}

# For a probe's own answer. A named list is an object and any other list an array. A vector of
# length one is a scalar: use `as.list` for an array of any length.
to_json <- function(x) {
  if (is.null(x)) return("null")
  if (inherits(x, "positron_codex_json")) return(unclass(x))
  elements <- if (is.list(x)) vapply(x, to_json, "", USE.NAMES = FALSE) else json_scalars(x)
  if (is.list(x) && !is.null(names(x))) return(unclass(json_object(names(x), elements)))
  if (!is.list(x) && length(x) == 1L) elements else unclass(json_array(elements))
}

json_scalars <- function(x) {
  attributes(x) <- NULL
  switch(typeof(x),
    logical = replace(c("false", "true")[x + 1L], is.na(x), "null"),
    integer = replace(sprintf("%d", x), is.na(x), "null"),
    double = json_numbers(x),
    json_strings(as.character(x))
  )
}

json_numbers <- function(x) {
  text <- sprintf("%.15g", x)
  inexact <- which(is.finite(x))
  for (format in c("%.16g", "%.17g")) {
    inexact <- inexact[as.numeric(text[inexact]) != x[inexact]]
    text[inexact] <- sprintf(format, x[inexact])
  }
  text[!is.finite(x)] <- paste0("\"", text[!is.finite(x)], "\"")
  replace(text, is.na(x) & !is.nan(x), "null")
}

json_strings <- function(x) {
  text <- as_utf8(x)
  special <- grepl("[\"\\\\\001-\037]", text, useBytes = TRUE)
  if (any(special)) text[special] <- escape_specials(text[special])
  replace(paste0("\"", text, "\"", recycle0 = TRUE), is.na(x), "null")
}

escape_specials <- function(text) {
  escapes <- c("\\" = "\\\\", "\"" = "\\\"", "\n" = "\\n", "\t" = "\\t", "\r" = "\\r")
  for (plain in names(escapes)) text <- gsub(plain, escapes[[plain]], text, fixed = TRUE)
  if (any(grepl("[\001-\037]", text, useBytes = TRUE))) {
    for (code in 1:31) text <- gsub(intToUtf8(code), sprintf("\\u%04x", code), text, fixed = TRUE)
  }
  text
}

met_invalid_text <- FALSE

# Valid UTF-8, marked so. A byte that belongs to no character is shown as <ff>.
as_utf8 <- function(x) {
  encoding <- Encoding(x)
  is_invalid <- encoding != "latin1" & !validUTF8(x)
  if (any(is_invalid)) met_invalid_text <<- l10n_info()$`UTF-8`
  foreign <- encoding == "latin1" | (encoding == "unknown" & is_invalid)
  x[foreign] <- enc2utf8(x[foreign])
  broken <- !validUTF8(x)
  if (any(broken)) x[broken] <- iconv(x[broken], "UTF-8", "UTF-8", sub = "byte")
  if (length(x)) Encoding(x) <- "UTF-8"
  x
}

# ASCII comes through every backend and locale unchanged.
json_as_ascii <- function(json) {
  codes <- utf8ToInt(json)
  if (all(codes < 128L)) return(json)
  pieces <- intToUtf8(codes, multiple = TRUE)
  pieces[codes >= 128L] <- sprintf("\\u%04x", codes[codes >= 128L])
  beyond <- codes[codes > 0xFFFF] - 0x10000L
  pieces[codes > 0xFFFF] <-
    sprintf("\\u%04x\\u%04x", 0xD800L + beyond %/% 1024L, 0xDC00L + beyond %% 1024L)
  paste(pieces, collapse = "")
}

# Reads the ASCII JSON that the app writes. Arrays and objects become lists, numbers doubles.
from_json <- function(json) {
  found <- gregexpr('"(?:[^"\\\\]++|\\\\.)*+"|[][{}]|[^][{}",:]++', json, perl = TRUE)[[1L]]
  tokens <- substring(json, found, found + attr(found, "match.length") - 1L)
  kinds <- substr(tokens, 1L, 1L)
  texts <- substr(tokens, 2L, nchar(tokens) - 1L)
  for (index in grep("\\", texts, fixed = TRUE)) texts[[index]] <- unescape(texts[[index]])
  position <- 0L
  read_value <- function() {
    position <<- position + 1L
    switch(kinds[[position]],
      "\"" = texts[[position]],
      "[" = read_until("]"),
      "{" = {
        items <- read_until("}")
        is_key <- seq_along(items) %% 2L == 1L
        structure(items[!is_key], names = as.character(items[is_key]))
      },
      t = TRUE,
      f = FALSE,
      n = NULL,
      as.numeric(tokens[[position]])
    )
  }
  read_until <- function(closer) {
    items <- list()
    while (tokens[[position + 1L]] != closer) items[length(items) + 1L] <- list(read_value())
    position <<- position + 1L
    items
  }
  read_value()
}

unescape <- function(text) {
  starts <- gregexpr("\\\\(?:u....|.)", text, perl = TRUE)[[1L]]
  widths <- attr(starts, "match.length")
  escapes <- substring(text, starts + 1L, starts + widths - 1L)
  meant <- c("\"" = 34L, "\\" = 92L, b = 8L, f = 12L, n = 10L, r = 13L, t = 9L)[escapes]
  meant[widths == 6L] <- strtoi(substring(escapes[widths == 6L], 2L), 16L)
  if (any(meant == 0L)) fail("INVALID_ARGUMENT", "R text cannot hold the NUL character.")
  codes <- replace(utf8ToInt(text), starts, meant)
  intToUtf8(codes[-sequence(widths - 1L, starts + 1L)], allow_surrogate_pairs = TRUE)
}
