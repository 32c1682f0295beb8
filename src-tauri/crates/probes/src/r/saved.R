# Saves variables to a file each, and restores them.

weigh <- function(names) {
  is_plain <- function(name) binding_kind(name, globalenv()) == "value"
  round(sum(vapply(mget(Filter(is_plain, chosen(names)), globalenv()), rough_size, 0)))
}

# R keeps the session's S4 and Reference classes under hidden names. Restoring the random seed
# would make the user draw the same numbers again.
chosen <- function(names) {
  all <- setdiff(ls(globalenv(), all.names = TRUE), ".Random.seed")
  if (is.null(names)) all else union(vapply(names, global_name, ""), all[is_class_data(all)])
}

is_class_data <- function(names) startsWith(names, ".__")

# A variable refers to the environments saved before it, so that an R6 object comes back as one.
save <- function(names, folder) {
  names <- chosen(names)
  is_scope <- function(name) {
    binding_kind(name, globalenv()) == "value" && is.environment(globalenv()[[name]])
  }
  earlier <- utils::hashtab("address")
  refer <- function(reference) utils::gethash(earlier, reference)
  # Two names for one data.table must change together afterwards too.
  twins <- utils::hashtab("address")
  saved <- skipped <- list()
  for (name in names[order(!vapply(names, is_scope, NA))]) {
    is_list <- binding_kind(name, globalenv()) == "value" && is.list(globalenv()[[name]])
    twin <- if (is_list) utils::gethash(twins, globalenv()[[name]])
    if (!is.null(twin) && !is_class_data(name)) {
      saved[[length(saved) + 1L]] <- replace(twin, "name", as_utf8(name))
      next
    }
    file <- as.character(length(saved) + length(skipped))
    path <- file.path(folder, file)
    written <- tryCatch(write_file(writable(name), path, refer), condition = identity)
    if (inherits(written, "interrupt")) fail("INTERRUPTED", "R was interrupted.")
    if (is_disk_fault(written)) {
      fail("FAILED", sprintf("The disk refused `%s`: %s.", as_utf8(name), written$message))
    }
    if (inherits(written, "condition")) {
      unlink(path)
      skipped[[length(skipped) + 1L]] <- list(name = as_utf8(name), reason = reason_of(written))
      next
    }
    saved[[length(saved) + 1L]] <- list(
      name = as_utf8(name), file = file, is_hidden = is_class_data(name), has_pointers = written
    )
    if (is_list && !is_class_data(name)) {
      utils::sethash(twins, globalenv()[[name]], saved[[length(saved)]])
    }
    scope <- if (is_scope(name)) as.environment(globalenv()[[name]])
    if (!is.null(scope) && is.null(refer(scope))) utils::sethash(earlier, scope, as_utf8(name))
  }
  # Or R would copy each of them at its next change.
  utils::clrhash(twins)
  list(variables = saved, skipped = skipped, packages = as.list(attached_packages()))
}

# Gives whether parts of `x` will come back empty. A data frame's pointers are only caches.
write_file <- function(x, path, refer) {
  force(x)
  # A file that cannot be opened, or flushed as it closes, gives only a warning.
  as_disk_fault <- function(fault) stop(errorCondition(fault$message, class = "disk_fault"))
  file <- withCallingHandlers(file(path, "wb"), warning = as_disk_fault)
  on.exit(withCallingHandlers(close(file), warning = as_disk_fault))
  quietly(write_value(x, file, refer)) && !is.data.frame(x)
}

is_disk_fault <- function(outcome) {
  failed_write <- gettext("error writing to connection", domain = "R")
  inherits(outcome, "disk_fault") || (is.list(outcome) && identical(outcome$message, failed_write))
}

reason_of <- function(condition) substr(as_utf8(conditionMessage(condition)), 1L, 200L)

# Binds nothing until all is read, so that an interrupt leaves the session as it was.
restore <- function(names, variables, folder, packages) {
  files <- lapply(variables, `[[`, "file")
  names(files) <- vapply(variables, `[[`, "", "name")
  loaded <- list()
  load <- function(name) {
    key <- files[[name]]
    if (!key %in% names(loaded)) {
      file <- file(file.path(folder, key), "rb")
      on.exit(close(file))
      read <- read_object(file, function(name) as.environment(load(name)))
      if (length(read$absent)) stop(sprintf("its class needs %s", listed(read$absent)))
      loaded[key] <<- list(read$value)
    }
    loaded[[key]]
  }
  skipped <- list()
  attempt <- function(name, code) {
    tryCatch(is.list(list(code)), error = function(error) {
      skipped[[length(skipped) + 1L]] <<- list(name = name, reason = reason_of(error))
      FALSE
    })
  }
  names <- Filter(function(name) attempt(name, load(name)), as.character(names))
  for (package in packages) {
    attempt(paste0("package:", package), as_the_user(library(package, character.only = TRUE)))
  }
  suspendInterrupts(names <- Filter(function(name) attempt(name, bind(name, load(name))), names))
  if (any(is_class_data(names))) methods::cacheMetaData(globalenv())
  list(restored = as.list(names[!is_class_data(names)]), skipped = skipped)
}

bind <- function(name, value) {
  if (name %in% names(globalenv()) && bindingIsActive(name, globalenv())) {
    stop("it is now an active binding, which assigning would run")
  }
  assign(name, value, globalenv())
}
