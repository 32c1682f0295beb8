# Outside Positron, Ark has nowhere to show a page, and printing a widget or a gt table fails.
# From now on each page is also left in `folder`: its path on the first line, then its HTML.
function(folder, most_kept) {
  ark <- environment(get(".ps.view_html_widget", "tools:positron"))
  while (!exists(".ps.Call", ark, inherits = FALSE)) ark <- parent.env(ark)
  original <- attr(ark$.ps.Call, "positron_codex_original")
  if (is.null(original)) original <- ark$.ps.Call
  count <- 0L
  leave <- function(path, ...) {
    page <- function(number) file.path(folder, sprintf("page-%09d", number))
    count <<- count + 1L
    unlink(page(count - most_kept))
    draft <- file.path(folder, "draft")
    writeBin(charToRaw(paste0(enc2utf8(path), "\n")), draft)
    if (grepl("[.]html?$", path, ignore.case = TRUE)) file.append(draft, path)
    file.rename(draft, page(count))
  }
  stand_in <- function(.NAME, ...) {
    # The folder goes when we detach.
    if (!identical(.NAME, "ps_html_viewer") || !dir.exists(folder)) return(original(.NAME, ...))
    leave(...)
    invisible(tryCatch(original(.NAME, ...), error = function(error) NULL))
  }
  was_locked <- bindingIsLocked(".ps.Call", ark)
  unlockBinding(".ps.Call", ark)
  assign(".ps.Call", structure(stand_in, positron_codex_original = original), ark)
  if (was_locked) lockBinding(".ps.Call", ark)
  ""
}
