# Lists variables and their children in the manner of Ark's own view.

NAMES_AT_A_TIME <- 100000

# A node is list(name, key, kind, held). `held` is a list of the value, or of the promise.
# `positions` count from 0, and take the place of a pattern that the app has matched.
variables <- function(path, pattern, offset, limit, positions = NULL) {
  parent <- if (length(path)) Reduce(child_named, path[-1L], root_named(path[[1L]]))
  children <- if (is.null(parent)) roots() else children_of(parent)
  if (!is.null(positions)) {
    matching <- as.numeric(positions) + 1
  } else if (!nzchar(pattern)) {
    matching <- seq_len(children$count)
  } else if (!children$are_named) {
    numbered <- list(template = sub("%.0f", "#", children$template, fixed = TRUE), first = 1L)
    return(list(numbered = c(numbered, count = children$count)))
  } else {
    literal <- gsub("([[:punct:]])", "\\\\\\1", pattern, perl = TRUE)
    matching <- matches(children, function(names) grepl(literal, names, TRUE, perl = TRUE))
  }
  page <- matching[offset + seq_len(max(min(limit, length(matching) - offset), 0))]
  list(
    parent = if (!is.null(parent)) describe(parent, LONG_PREVIEW),
    variables = lapply(page, function(index) describe(children$node(index), SHORT_PREVIEW)),
    total = length(matching),
    has_invalid_text = met_invalid_text
  )
}

matches <- function(children, is_wanted) {
  starts <- (seq_len(ceiling(children$count / NAMES_AT_A_TIME)) - 1) * NAMES_AT_A_TIME
  unlist(lapply(starts, function(start) {
    indices <- start + seq_len(min(NAMES_AT_A_TIME, children$count - start))
    indices[is_wanted(children$names(indices))]
  }))
}

roots <- function() {
  bound <- visible_names(globalenv())
  is_table <- !vapply(bound, bindingIsActive, NA, globalenv())
  is_table[is_table] <- vapply(unforced(bound[is_table], globalenv()), is_frame, NA)
  bound_family(c(bound[is_table], bound[!is_table]), globalenv())
}

visible_names <- function(scope) {
  bound <- ls(scope, sorted = FALSE)
  bound[order(as_utf8(bound), method = "radix")]
}

bound_family <- function(bound, scope) {
  private <- if (is.object(scope) && "R6" %in% oldClass(scope)) {
    .subset2(.subset2(scope, ".__enclos_env__"), "private")
  }
  children <- family(length(bound) + !is.null(private), c(bound, "private"), "", NULL)
  children$node <- function(index) {
    if (index <= length(bound)) return(binding_node(bound[[index]], scope))
    list(name = "private", key = "<private>", held = list(private))
  }
  children
}

root_named <- function(name) binding_node(global_name(name), globalenv())

child_named <- function(parent, name) {
  children <- children_of(parent)
  # An element without a name is found by its number, so no list of all numbers is needed.
  number <- if (grepl("^\\[*(, )?[0-9]+\\]*$", name)) as.numeric(gsub("[^0-9]", "", name))
  named <- if (children$are_named) matches(children, function(names) names == name)
  index <- c(named, number[number >= 1 & number <= children$count])
  if (length(index)) return(children$node(index[[1L]]))
  slots <- if (is.null(parent$kind) && isS4(parent$held[[1L]])) attributes(parent$held[[1L]])
  if (name %in% names(slots)) return(list(name = name, key = name, held = slots[name]))
  known <- if (children$are_named) children$names(seq_len(min(children$count, 10000L)))
  fail("VARIABLE_NOT_FOUND", sprintf("`%s` has no child `%s`.", parent$name, name), name, known)
}

children_of <- function(node) {
  if (!is.null(node$kind)) return(family(0L, NULL, "[%.0f]", NULL))
  x <- node$held[[1L]]
  if (typeof(x) == "environment") return(bound_family(visible_names(x), x))
  if (typeof(x) == "S4") {
    slots <- attributes(x)[names(attributes(x)) != "class"]
    keys <- names(slots)
    return(family(length(slots), keys, "[[%.0f]]", function(index) slots[[index]], keys))
  }
  if (is_list(x)) {
    x <- as.vector(unclass(x), "list")
    return(family(length(x), names(x), "[[%.0f]]", function(index) x[[index]]))
  }
  if (!is.atomic(x) || is.null(x)) return(family(0L, NULL, "[%.0f]", NULL))
  extents <- attr(x, "dim", exact = TRUE)
  if (length(extents) == 2L) {
    column <- function(index) {
      if (is_vector_by_class(x) || !has_package_methods(x)) return(.subset(x, TRUE, index))
      values <- x[, index]
      if (is.matrix(values)) .subset(x, TRUE, index) else values
    }
    return(family(extents[[2L]], attr(x, "dimnames")[[2L]], "[, %.0f]", column))
  }
  count <- length(unclass(x))
  element <- function(index) {
    if ("factor" %in% oldClass(x)) {
      level <- attr(x, "levels")[.subset(x, index)]
      return(structure(1L, levels = level, class = "factor", is_element = TRUE))
    }
    if (has_package_methods(x)) return(`attr<-`(unname(x[index]), "label", NULL))
    `oldClass<-`(unname(.subset(x, index)), oldClass(x))
  }
  family(if (count > 1L) count else 0L, names(unclass(x)), "[%.0f]", element)
}

family <- function(count, given_names, template, element, keys = NULL) {
  names_at <- function(indices) {
    names <- if (is.null(given_names)) character(length(indices)) else as_utf8(given_names[indices])
    is_blank <- is.na(names) | names == ""
    replace(names, is_blank, sprintf(template, as.numeric(indices[is_blank])))
  }
  node <- function(index) {
    key <- if (is.null(keys)) sprintf("%.0f", index - 1) else as_utf8(keys[[index]])
    list(name = names_at(index), key = key, held = list(element(index)))
  }
  list(
    count = count, are_named = !is.null(given_names), template = template,
    names = names_at, node = node
  )
}

binding_node <- function(name, scope) {
  node <- list(name = as_utf8(name), key = as_utf8(name))
  kind <- binding_kind(name, scope)
  if (kind == "value") return(c(node, list(held = mget(name, scope))))
  c(node, list(kind = kind, held = if (kind == "promise") unforced(name, scope)))
}

describe <- function(node, room) {
  facts <- if (is.null(node$kind)) {
    # One odd object must not cost the whole list.
    tryCatch(describe_value(node, room), error = function(error) {
      list(display_type = class(node$held[[1L]])[[1L]])
    })
  } else {
    code <- if (node$kind == "promise") code_line(promise_code(node$held)) else ""
    list(display_type = node$kind, display_value = shorten(code, room))
  }
  c(list(access_key = node$key, display_name = node$name), facts)
}

describe_value <- function(node, room) {
  x <- node$held[[1L]]
  # Asking a duckplyr frame for its rows runs its query.
  if ("duckplyr_df" %in% oldClass(x)) return(list(display_type = "duckplyr_df"))
  count <- children_of(node)$count
  extents <- extents_of(x)
  # For these the display type says more than the class.
  is_typed <- any(c("data.frame", "factor") %in% oldClass(x))
  list(
    display_type = display_type(x, extents),
    type_info = if (!is_typed) paste(oldClass(x), collapse = "/") else "",
    display_value = shorten(preview(x, room), room),
    length = if (length(extents) == 1L) extents else count,
    size = round(rough_size(x, 100)),
    has_children = count > 0L
  )
}
