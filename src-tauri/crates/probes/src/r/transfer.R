# Writes the live session's objects to files, and loads such files in the workbench.

# A class that has a method for one of these misbehaves without it.
VITAL_GENERICS <- c(
  "print", "format", "[", "length", "is.na", "xtfrm", "Ops", "as.character", "predict"
)
# Needed even where the session has not loaded them.
USUAL_PACKAGES <- c(integer64 = "bit64", tbl_df = "tibble", data.table = "data.table")
MOST_PARTS_SEEN <- 10000L

write_copies <- function(copies, local_zone) {
  lapply(copies, function(copy) {
    file <- file(copy$file, "wb")
    on.exit(close(file))
    as.list(switch(copy$format,
      columns = write_table(copy$name, file, local_zone),
      write_object(copy$name, file)
    ))
  })
}

write_object <- function(name, file) {
  if (write_value(writable(name), file)) "its external pointers are empty in the copy"
}

writable <- function(name) {
  x <- variable(name)
  if (typeof(x) == "externalptr" || inherits(x, c("connection", LAZY_CLASSES))) {
    fail("UNSUPPORTED", sprintf(
      "`%s` (%s) stands for something outside R's memory, so a copy of it would not work.",
      name, class(x)[[1L]]
    ))
  }
  x
}

# `refer` may give a name to write in place of an environment. Gives whether `x` has pointers.
write_value <- function(x, file, refer = function(reference) NULL) {
  pointers <- 0L
  serialize(x, file, xdr = FALSE, refhook = function(reference) {
    if (typeof(reference) == "externalptr") pointers <<- pointers + 1L
    refer(reference)
  })
  serialize(class_needs(x), file, xdr = FALSE)
  # A data.table has two pointers, which it makes anew.
  pointers > 2L * inherits(x, "data.table")
}

# The packages that have methods for the classes in `x`.
class_needs <- function(x) {
  classes <- classes_within(x)
  names <- unique(unlist(classes))
  usual <- USUAL_PACKAGES[intersect(names, names(USUAL_PACKAGES))]
  packages <- c(unlist(lapply(classes, attr, "package")), usual)
  for (generic in VITAL_GENERICS) for (class in names) {
    method <- s3_method(generic, class)
    home <- if (typeof(method) == "closure") topenv(environment(method))
    if (isNamespace(home)) packages <- c(packages, getNamespaceName(home))
  }
  setdiff(packages, c("base", ".GlobalEnv"))
}

classes_within <- function(x) {
  classes <- list()
  level <- list(x)
  left <- MOST_PARTS_SEEN
  while (length(level)) {
    left <- left - length(level)
    classes <- unique(c(classes, lapply(level, oldClass)))
    parts <- lapply(level, function(part) {
      items <- if (typeof(part) == "list") first_of(bare(part), max(left, 0L))
      c(items, Filter(is.object, attributes(part)))
    })
    level <- first_of(unlist(parts, FALSE, FALSE), max(left, 0L))
  }
  classes
}

load_copies <- function(copies) {
  loaded <- lapply(copies, function(copy) {
    file <- file(copy$file, "rb")
    on.exit(close(file))
    if (copy$format == "columns") as_table_of(read_table(file), copy$library) else read_object(file)
  })
  values <- lapply(loaded, `[[`, "value")
  list2env(structure(values, names = vapply(copies, `[[`, "", "name")), globalenv())
  lacks <- function(absent) sprintf("its class needs %s, which the workbench lacks", listed(absent))
  lapply(loaded, function(each) as.list(c(each$notes, if (length(each$absent)) lacks(each$absent))))
}

as_table_of <- function(x, library) {
  if (!library %in% c("tibble", "data.table")) return(list(value = x))
  if (!requireNamespace(library, quietly = TRUE)) {
    return(list(value = x, notes = sprintf("it is a plain data frame, as the workbench lacks %s", library)))
  }
  list(value = if (library == "tibble") tibble::as_tibble(x) else data.table::as.data.table(x))
}

read_object <- function(file, referred = NULL) {
  x <- unserialize(file, referred)
  # An earlier release's app writes no packages.
  packages <- tryCatch(unserialize(file), error = function(error) character())
  absent <- Filter(function(package) !requireNamespace(package, quietly = TRUE), packages)
  if (inherits(x, "data.table") && isNamespaceLoaded("data.table")) x <- data.table::setalloccol(x)
  list(value = x, absent = absent)
}
