line_of_parse_error <- function(message) {
  found <- regmatches(message, regexec("(^<text>|<input>):([0-9]+):", message))[[1L]]
  if (length(found)) as.integer(found[[3L]])
}
