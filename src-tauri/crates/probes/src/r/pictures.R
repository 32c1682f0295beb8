# What it takes to picture a session's output.

folders <- function() as.list(c(getwd(), tempdir()))

# R's widgets bring their libraries with them.
copy_library <- function(name, file) FALSE
