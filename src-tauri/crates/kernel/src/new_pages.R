# `plot(model)` asks "Hit <Return>" before each page. While `is_on`, pages turn by themselves, and
# the device's setting is as it was again as soon as the page is there.
function(is_on) {
  last_value <- .Last.value
  asks <- FALSE
  before <- function() asks <<- grDevices::devAskNewPage(FALSE)
  after <- function() if (asks) grDevices::devAskNewPage(TRUE)
  hooks <- list(before.plot.new = before, plot.new = after, before.grid.newpage = before, grid.newpage = after)
  for (name in names(hooks)) {
    theirs <- Filter(function(hook) !inherits(hook, "positron_codex"), getHook(name))
    ours <- if (is_on) list(structure(hooks[[name]], class = "positron_codex"))
    all <- c(theirs, ours)
    if (!identical(all, getHook(name))) setHook(name, if (length(all)) all, "replace")
  }
  invisible(last_value)
}
