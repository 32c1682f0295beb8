# What holding some values would keep alive.

LARGEST_SAMPLE <- 500L
# Smaller vectors are not worth telling apart.
SHARED_BYTES <- 4096
NODES_PER_SCOPE <- 60

# Gives `bytes`, and the addresses of what was `counted`. Those in `but` are left out. Of a long
# list it weighs a sample, and beyond `most_nodes` it goes no deeper.
footprint <- function(values, most_nodes, but = character()) {
  total <- 0
  counted <- character()
  level <- unname(values)
  weights <- rep.int(1, length(level))
  for (depth in seq_len(2L * DEEPEST_LIST)) {
    if (!length(level)) break
    about <- describe_level(level, opens_code = TRUE)
    bytes <- 56 + own_bytes(level, about)
    is_named <- bytes > SHARED_BYTES | about$types %in% c("environment", "list")
    keys <- addresses(level[is_named])
    # What a sample holds twice stands for itself alone.
    weights[is_named][keys %in% keys[duplicated(keys)]] <- 1
    is_new <- !is_named
    is_new[is_named] <- !duplicated(keys) & !keys %in% c(but, counted)
    counted <- c(counted, keys[is_new[is_named]])
    total <- total + sum((bytes * weights)[is_new])
    if ((most_nodes <- most_nodes - length(level)) < 0) break

    parts <- vector("list", length(level))
    shares <- rep.int(1, length(level))
    for (index in which(is_new & about$types %in% c("environment", "closure", "promise"))) {
      most_nodes <- most_nodes - if (about$types[[index]] == "closure") 0 else NODES_PER_SCOPE
      found <- referents(level[index])
      parts[index] <- list(found)
      if (!is.null(attr(found, "share"))) shares[[index]] <- attr(found, "share")
    }
    parts[is_new & about$is_list] <- about$items[is_new & about$is_list]
    longest <- min(max(most_nodes %/% sum(lengths(parts) > 0L, 1L), 20L), LARGEST_SAMPLE)
    for (index in which(lengths(parts) > longest)) {
      all <- parts[[index]]
      shares[[index]] <- shares[[index]] * length(all) / longest
      parts[index] <- list(all[round(seq.int(1L, length(all), length.out = longest))])
    }
    is_open <- is_new & about$has_attributes
    attached <- attributes_among(level[is_open], c(IGNORED_ATTRIBUTES, "class", "dim"))
    level <- join(items_among(parts), attached$values)
    weights <- c(rep.int(weights * shares, lengths(parts)), weights[is_open][attached$from])
  }
  list(bytes = total, counted = counted)
}

own_bytes <- function(level, about) {
  bytes <- numeric(length(level))
  bytes[about$is_vector] <- (about$sizes * ITEM_BYTES[about$types])[about$is_vector]
  for (index in which(about$is_vector & about$is_altrep)) {
    # A sequence holds only its ends.
    class <- as.character(altrep_class(level[[index]])[[1L]])
    if (startsWith(class, "compact_")) bytes[[index]] <- 0
  }
  for (index in which(about$is_vector & about$types == "character" & about$sizes > 0)) {
    size <- about$sizes[[index]]
    sample <- .subset(level[[index]], seq.int(1, size, length.out = min(size, 200)))
    lengths <- 56 + nchar(sample, "bytes", keepNA = FALSE)
    # R stores a text once, so one that the sample repeats does not grow with the vector.
    is_repeated <- sample %in% sample[duplicated(sample)]
    bytes[[index]] <- bytes[[index]] + sum(lengths[is_repeated & !duplicated(sample)]) +
      sum(lengths[!is_repeated]) * size / length(sample)
  }
  bytes
}

# `held` is a list of one, so that a promise stays one.
referents <- function(held) {
  type <- typeof(held[[1L]])
  if (type == "closure") return(list(environment(held[[1L]])))
  if (type == "promise") {
    # An argument that was never used keeps its caller's frame alive.
    frames <- list()
    note <- function(reference) {
      frames[[length(frames) + 1L]] <<- reference
      ""
    }
    serialize(held, NULL, refhook = note)
    return(frames)
  }
  scope <- held[[1L]]
  if (is_shared_scope(scope)) return(list())
  bound <- bound_names(scope)
  sampled <- bound[seq_len(min(length(bound), LARGEST_SAMPLE))]
  sampled <- sampled[sampled != ".refClassDef"]
  structure(
    join(read_bindings(scope, sampled)$values, list(parent.env(scope)), attributes(scope)),
    share = max(length(bound) / LARGEST_SAMPLE, 1)
  )
}
