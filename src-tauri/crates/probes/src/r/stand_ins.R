# Changes base R's functions for the length of an evaluation.

copies <- new.env()
is_in_place <- new.env()

# Runs `code` while each function named in `preludes` first runs its prelude, in its own frame.
# A copy that someone keeps behaves as the original afterwards.
with_preludes <- function(preludes, code) {
  originals <- mget(names(preludes), baseenv())
  on.exit(put_in_base(originals, FALSE))
  put_in_base(Map(stand_in, names(preludes), originals, preludes), TRUE)
  code
}

# Kept from call to call, so that R compiles each copy once.
stand_in <- function(name, original, prelude) {
  if (!identical(attr(copies[[name]], "positron_codex_original"), original)) {
    copy <- original
    if (is.primitive(original)) {
      copy <- function(...) NULL
      body(copy) <- bquote(eval(`[[<-`(sys.call(), 1L, .(original)), parent.frame()))
    }
    body(copy) <- call("{", bquote(if (.(is_in_place)[[.(name)]]) .(prelude)), body(copy))
    copies[[name]] <- structure(copy, positron_codex_original = original)
  }
  copies[[name]]
}

put_in_base <- function(functions, are_stand_ins) {
  for (name in names(functions)) {
    is_in_place[[name]] <- are_stand_ins
    unlockBinding(name, baseenv())
    assign(name, functions[[name]], baseenv())
    lockBinding(name, baseenv())
  }
}

is_stand_in <- function(x) typeof(x) == "closure" && !is.null(attr(x, "positron_codex_original"))

original_of <- function(x) if (is_stand_in(x)) attr(x, "positron_codex_original") else x
