# Collects all that code prints: by itself, through a stored connection, or in a child process.

# The app draws progress bars and makes the final cut, so it gets far more than it will show.
KEPT_AT_EACH_END <- 200000L
READ_AT_EACH_END <- 8e6
# Text with colours and erasures, but with no move of the cursor.
DRAWING <- "(?:[^\r\n\033]++|\033\\[[0-9;]*+[mK])"
# A part of a line that two later parts are drawn over.
OVERDRAWN <- sprintf("(?<![^\r\n])%1$s*+\r(?=\r*+%1$s++\r++[^\r\n])", DRAWING)

CUT_OFF_NOTE <- "[The code ended the sink() that collects this output, so the rest may be lost.]\n"

current <- new.env()

# Gives list(text, truncated). Base R has no connection that forgets, so a flood goes to a
# temporary file and not to memory.
capture <- function(code) {
  current$path <- tempfile("output", tempdir(check = TRUE))
  on.exit(unlink(current$path))
  current$connection <- file(current$path, "ab", encoding = "native.enc")
  with_preludes(PRELUDES, divert_output(current$connection, code))
  read_ends(current$path)
}

divert_output <- function(connection, code) {
  depth <- sink.number()
  messages <- getConnection(sink.number("message"))
  on.exit({
    is_cut_off <- sink.number() <= depth
    while (sink.number() > depth) sink()
    # The code may have closed either connection.
    sink(type = "message")
    if (messages != 2L) try(sink(messages, type = "message"), silent = TRUE)
    if (is_still_open(connection)) close(connection)
    if (is_cut_off) cat(CUT_OFF_NOTE, file = current$path, append = TRUE)
  })
  sink(connection)
  sink(connection, type = "message")
  code
}

is_still_open <- function(connection) {
  connection %in% getAllConnections() &&
    identical(attr(getConnection(connection), "conn_id"), attr(connection, "conn_id"))
}

# A logger that stored `stdout()` earlier writes to the console past every sink.
past_console <- function(target) {
  is_console <- inherits(target, "terminal") && target == 1L
  if (is_console && is_still_open(current$connection)) current$connection else target
}

# Shell code that sends a command's output to our file. A background job outlives that file.
redirection <- function(command, is_returned, waits) {
  is_background <- !isTRUE(waits) || any(grepl("& *$", command, useBytes = TRUE))
  if (is_background || .Platform$OS.type != "unix") return(NULL)
  sprintf("exec 2>>%s%s; ", shQuote(current$path), if (isTRUE(is_returned)) "" else " >&2")
}

# R quotes the command when it fails.
REDIRECTION <- "exec 2>>'[^']*'( >&2)?; +"

PRELUDES <- list(
  cat = bquote(file <- .(past_console)(file)),
  writeLines = bquote(con <- .(past_console)(con)),
  system = bquote(if (is.character(command) && all(nzchar(command))) {
    command <- paste0(.(redirection)(command, intern, wait), command)
  }),
  pipe = bquote(if (is.character(description)) {
    description <- paste0(.(redirection)(description, !startsWith(open, "w"), TRUE), description)
  }),
  system2 = bquote(env <- c(.(redirection)(args, isTRUE(stdout) || isTRUE(stderr), wait), env))
)

read_ends <- function(path) {
  size <- file.size(path)
  if (is.na(size) || size == 0) return(list(text = "", truncated = FALSE))
  connection <- file(path, "rb", raw = TRUE)
  on.exit(close(connection))
  unread <- max(size - 2 * READ_AT_EACH_END, 0)
  head <- tail <- read_text(connection, if (unread) READ_AT_EACH_END else size)
  if (unread) {
    seek(connection, size - READ_AT_EACH_END)
    tail <- read_text(connection, READ_AT_EACH_END)
  } else if (nchar(head) <= 2L * KEPT_AT_EACH_END) {
    return(list(text = head, truncated = FALSE))
  }
  total <- if (unread) nchar(head) + unread + nchar(tail) else nchar(head)
  head <- substr(head, 1L, KEPT_AT_EACH_END)
  tail <- substr(tail, nchar(tail) - KEPT_AT_EACH_END + 1L, nchar(tail))
  note <- cut_note(total - nchar(head) - nchar(tail), "characters")
  list(text = paste0(head, note, tail), truncated = TRUE)
}

read_text <- function(connection, size) {
  bytes <- readBin(connection, "raw", size)
  if (length(grepRaw(as.raw(0L), bytes, fixed = TRUE))) bytes <- bytes[bytes != 0]
  text <- rawToChar(bytes)
  for (needless in c(if (length(bytes) > KEPT_AT_EACH_END) OVERDRAWN, REDIRECTION)) {
    text <- gsub(needless, "", text, perl = TRUE, useBytes = TRUE)
  }
  Encoding(text) <- "unknown"
  as_utf8(text)
}
