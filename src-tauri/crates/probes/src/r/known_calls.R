# What is known of calls by their names. A call that is not here may do anything.

words <- function(text) strsplit(trimws(text), "[[:space:]]+")[[1L]]

# Their functions change nothing and draw no random numbers, unless they are listed below.
PLAIN_PACKAGES <- words("
  base stats utils graphics grDevices methods dplyr tidyr tibble readr readxl haven stringr forcats
  lubridate purrr ggplot2 broom
")
PLAIN <- words("
  %>% %||% across aes anti_join arrange as_tibble bind_cols bind_rows case_when coalesce count desc
  distinct drop_na everything full_join ggplot glimpse glue group_by if_else inner_join labs
  left_join mutate n n_distinct pivot_longer pivot_wider pull read_csv read_excel read_rds read_tsv
  relocate rename right_join row_number select semi_join slice slice_head slice_max slice_min
  starts_with summarise summarize tibble tidy transmute tribble ungroup View . .N
")
PLAIN_PATTERN <- "^(geom_|scale_|facet_|coord_|theme$|theme_(bw|minimal|classic)|str_|fct_|map_?2?)"
# They call a function now, and do not keep it.
APPLYING <- words("
  across aggregate apply by do.call Filter lapply Map map map2 map_chr map_dbl map_df map_int mapply
  optim optimize outer Reduce sapply tapply tryCatch uniroot vapply walk withCallingHandlers
")
# The value of their last argument is theirs, or they run it for its effects.
PASSING <- words("( invisible suppressMessages suppressPackageStartupMessages suppressWarnings try
  system.time tryCatch")

DRAWING <- words("
  arima.sim jitter kmeans r2dtable rbeta rbinom rcauchy rchisq rexp rf rgamma rgeom rhyper rlnorm
  rlogis rmultinom rnbinom rnorm rpois rsignrank rt runif rweibull rwilcox rWishart sample
  sample.int sample_frac sample_n simulate slice_sample
")
MAY_DRAW <- words("chisq.test fisher.test max.col")
DRAWS_WHEN_SHOWN <- "^((geom|position)_)?jitter"
SETTING <- words("
  attach detach library require RNGkind RNGversion setwd Sys.setenv Sys.setlocale Sys.unsetenv
  options .libPaths registerS3method setClass setClassUnion setGeneric setMethod setOldClass
  setRefClass setValidity conflict_prefer conflicts_prefer theme_set theme_update
")
ATTACHING <- words("library require requireNamespace loadNamespace")
BINDS_ANYTHING <- words("assign attach delayedAssign eval list2env load makeActiveBinding source
  sys.source")
READS_ANYTHING <- words("
  .GlobalEnv eval exists get get0 globalenv ls mget parent.frame save.image source sys.source
")
MAKES_REFERENCE <- words("
  as.environment environment file gzfile list2env local new new.env textConnection url
")
# They change what they are given, if it is a reference: a connection, or an environment.
CHANGING <- words("cat close lockBinding open readBin readLines rm scan writeBin writeLines")
CHANGES_FIRST <- "^(set|setDT|setDF|setattr|setnames|set(col)?orderv?|setkeyv?|setnafill)$"
NEVER_KEPT <- words("? browser debug debugonce help install.packages q quit undebug")

CLOCK <- words("date now proc.time Sys.Date Sys.time system.time today")
NETWORK <- words("curl dbConnect download.file GET POST req_perform socketConnection url")
FILE_WRITER <- "^(write|save|fwrite|dput$|dir.create|file.(copy|create|rename)|download.file|unzip)"
FILE_READER <- "^(read|fread|load$|source$|scan$|dget$|list.files|file.exists|file$|open_dataset)"

is_plain <- function(name, package) {
  if (!is.null(package)) return(package %in% PLAIN_PACKAGES)
  has_it <- function(home) isNamespaceLoaded(home) && !is.null(asNamespace(home)[[name]])
  name %in% PLAIN || grepl(PLAIN_PATTERN, name) || any(vapply(PLAIN_PACKAGES[1:6], has_it, NA))
}
