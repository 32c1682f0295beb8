# Evaluations draw on a random stream of their own, forked from the user's whenever that has moved.
# Code that itself sets a seed sets the user's.

SEED_ASSIGNMENT <- "\\.Random\\.seed\\W*?(<-|=(?!=))|(assign|rm)\\(\\W*\\.Random\\.seed"

streams <- new.env()

on_own_stream <- function(source, code) {
  users <- random_state()
  # By address, as setting the same seed again is a move too.
  has_moved <- !identical(.Internal(address(users)), .Internal(address(streams$users)))
  if (!has_moved && !grepl(".Random.seed", source, fixed = TRUE)) set_random_state(streams$own)
  streams$is_seeded <- grepl(SEED_ASSIGNMENT, source, perl = TRUE)
  streams$as_seeded <- FALSE
  on.exit({
    streams$own <- random_state()
    is_seeded <- streams$is_seeded || identical(streams$own, streams$as_seeded)
    streams$users <- if (is_seeded) streams$own else users
    set_random_state(streams$users)
  })
  with_preludes(SEED_PRELUDES, code)
}

# Packages set seeds for draws of their own, so theirs counts only if nothing is drawn after it.
note_seed <- function(caller) {
  if (identical(topenv(caller), globalenv())) streams$is_seeded <- TRUE
  streams$as_seeded <- random_state()
}

SEED_PRELUDES <- list(
  set.seed = bquote(on.exit(.(note_seed)(parent.frame()))),
  RNGkind = bquote(if (nargs()) on.exit(.(note_seed)(parent.frame())))
)

random_state <- function() globalenv()$.Random.seed

set_random_state <- function(state) {
  if (!is.null(state)) {
    assign(".Random.seed", state, globalenv())
  } else if (!is.null(random_state())) {
    rm(".Random.seed", envir = globalenv())
  }
}
