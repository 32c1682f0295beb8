# Ark aborts when R writes bytes that are not UTF-8 to the console. Until `lift` is called, each
# function of R's that writes text unescaped first spells such a byte as <f6>, if it would be shown.
function() {
  last_value <- .Last.value
  is_broken <- function(x) {
    if (typeof(x) == "list") return(any(vapply(unclass(x), is_broken, NA)))
    text <- if (is.character(x)) x else attr(x, "levels")
    is.character(text) && !all(validUTF8(text))
  }
  mend <- function(x) {
    if (!is_broken(x)) return(x)
    bare <- unclass(x)
    if (is.list(bare)) {
      bare[] <- lapply(bare, mend)
    } else if (is.character(bare)) {
      bare[] <- iconv(enc2utf8(bare), "UTF-8", "UTF-8", sub = "byte")
    } else {
      attr(bare, "levels") <- mend(attr(bare, "levels"))
    }
    `oldClass<-`(bare, oldClass(x))
  }
  # R does not tell whether a sink to a file is split with the console.
  is_shown <- function(target) {
    if (identical(target, "")) target <- stdout()
    inherits(target, "terminal") || (inherits(target, "file") && target == stdout())
  }
  preludes <- list(
    cat = bquote(if (.(is_broken)(list(..., sep, labels)) && .(is_shown)(file)) {
      arguments <- list(..., file = file, sep = sep, fill = fill, labels = labels)
      return(do.call(cat, .(mend)(arguments), quote = TRUE))
    }),
    writeLines = bquote(if (.(is_broken)(text) && .(is_shown)(con)) text <- .(mend)(text)),
    write.table = bquote(if (.(is_shown)(file)) {
      x <- .(mend)(x)
      if (.(is_broken)(rownames(x))) rownames(x) <- .(mend)(rownames(x))
    }),
    print.default = bquote(if (.(is_broken)(names(attr(x, "dimnames")))) {
      names(attr(x, "dimnames")) <- .(mend)(names(attr(x, "dimnames")))
    }),
    warning = bquote(if (...length() == 1L && inherits(..1, "warning") && .(is_broken)(..1$message)) {
      return(warning(`$<-`(..1, "message", .(mend)(..1$message))))
    }),
    .signalSimpleWarning = bquote(msg <- .(mend)(msg)),
    .handleSimpleError = bquote(msg <- .(mend)(msg))
  )
  scopes <- c(baseenv(), asNamespace("utils"), lapply(intersect("package:utils", search()), as.environment))
  exchange <- function(olds, news) {
    for (scope in scopes) {
      for (name in names(olds)) {
        if (!identical(scope[[name]], olds[[name]])) next
        unlockBinding(name, scope)
        assign(name, news[[name]], scope)
        lockBinding(name, scope)
      }
    }
  }
  # Kept from run to run, so that R compiles each copy once.
  if (is.null(.AutoloadEnv$.positron_codex_console)) {
    originals <- mget(names(preludes), asNamespace("utils"), inherits = TRUE)
    copies <- Map(function(f, prelude) `body<-`(f, value = call("{", prelude, body(f))), originals, preludes)
    guard <- list(set = function() exchange(originals, copies), lift = function() exchange(copies, originals))
    assign(".positron_codex_console", guard, .AutoloadEnv)
  }
  .AutoloadEnv$.positron_codex_console$set()
  on.exit(rm(last_value))
  invisible(last_value)
}
