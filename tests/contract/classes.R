# Makes `t`, a random table with a column of each class, and writes what the classes say of it.

format.money <- function(x, ...) sprintf("%s %d", vctrs::field(x, "currency"), vctrs::field(x, "cents"))
format.grade <- function(x, ...) c("poor", "fair", "good", "best")[5L - unclass(x)]
xtfrm.grade <- function(x) -unclass(x)
`[.grade` <- function(x, ...) structure(NextMethod(), class = "grade")
is.na.reading <- function(x) is.na(unclass(x)) | unclass(x) == -99
`[.reading` <- function(x, ...) structure(NextMethod(), class = "reading")

# Its methods are S4 alone, and kept out of the global environment's names.
define_angle <- function(where) {
  angle <- setClass("Angle", contains = "numeric", slots = c(minutes = "numeric"), where = where)
  setMethod("[", "Angle", function(x, i, ...) angle(x@.Data[i], minutes = x@minutes[i]), where = where)
  setMethod("xtfrm", "Angle", function(x) x@.Data * 60 + x@minutes, where = where)
  setMethod("as.character", "Angle", function(x, ...) paste0(x@.Data, "d", x@minutes), where = where)
  angle
}

make_table <- function(seed, size, file) {
  text <- function(x) trimws(format(x))
  number <- as.numeric
  seconds <- function(x) sprintf("PT%sS", as.numeric(x, units = "secs"))
  instant <- function(x) sub("(..)$", ":\\1", format(x, "%Y-%m-%dT%H:%M:%S%z"))
  day <- as.Date("2024-02-28") + c(3, 0, 1, 400)
  at <- as.POSIXct("2024-03-10 01:30", "America/New_York") + c(7200, 0, 3600, -86400)
  n <- c(10, 2, 33, 4)
  angle <- define_angle(new.env(parent = globalenv()))
  money <- list(currency = c("USD", "EUR", "EUR", "GBP"), cents = c(5L, 1000L, 200L, 5L))
  # Four distinct values, and how the class shows them.
  pools <- list(
    double = list(n / 8, number),
    character = list(c("pear", "apple", "fig", "plum"), identity),
    factor = list(factor(c("pear", "apple", "fig", "plum")), as.character),
    ordered = list(ordered(c("low", "top", "mid", "high"), c("low", "mid", "high", "top")), as.character),
    Date = list(day, text),
    POSIXct = list(at, instant),
    POSIXlt = list(as.POSIXlt(at), instant),
    difftime = list(as.difftime(n, units = "hours"), seconds),
    AsIs = list(I(n), number),
    version = list(numeric_version(c("1.10", "1.9", "2.0.1", "1.1")), text),
    roman = list(as.roman(c(9, 5, 100, 40)), text),
    hexmode = list(as.hexmode(c(255, 16, 160, 32)), text),
    integer64 = list(bit64::as.integer64("9007199254740993") + c(2L, 0L, 1L, 3L), as.character),
    IDate = list(data.table::as.IDate(day), text),
    ITime = list(data.table::as.ITime(n * 1000), text),
    hms = list(hms::hms(n * 100), seconds),
    Period = list(lubridate::hm(c("7:30", "9:15", "0:45", "7:05")), text),
    months = list(lubridate::period(month = c(1, 0, 2, 1), day = c(0, 45, 0, 3)), text),
    Duration = list(lubridate::dminutes(n), text),
    Interval = list(lubridate::interval(day, day + n), text),
    labelled = list(haven::labelled(n, c(Ten = 10)), number),
    spss = list(haven::labelled_spss(n, c(Refused = 33), na_values = 33), number),
    spss_range = list(haven::labelled_spss(n, na_range = c(3, 10)), number),
    spss_text = list(haven::labelled_spss(c("m", "f", "d", "x"), c(No = "d"), na_values = "d"), as.character),
    yearmon = list(zoo::as.yearmon(2020 + n / 12), text),
    yearqtr = list(zoo::as.yearqtr(2020 + n / 4), text),
    units = list(units::set_units(n, "km/h"), number),
    Surv = list(survival::Surv(c(8, 5, 8, 12), c(0, 1, 1, 1)), text),
    glue = list(glue::as_glue(c("pear", "apple", "fig", "plum")), as.character),
    num = list(tibble::num(n, digits = 2), number),
    money = list(vctrs::new_rcrd(money, class = "money"), text),
    grade = list(structure(c(2L, 4L, 1L, 3L), class = "grade"), text),
    reading = list(structure(c(2, -99, 1, 3), class = "reading"), function(x) replace(unclass(x), is.na(x), NA)),
    Angle = list(angle(c(10, 10, 2, 10), minutes = c(30, 5, 59, 45)), as.character)
  )
  said <- list()
  columns <- list(id = seq_len(size))
  for (name in names(pools)) {
    picks <- withr::with_seed(seed + length(said), sample(c(1:4, NA), size, TRUE))
    x <- columns[[name]] <- pools[[name]][[1L]][picks]
    present <- which(!is.na(x))
    said[[name]] <- list(
      shown = replace(as.vector(unclass(pools[[name]][[2L]](x))), is.na(picks), NA),
      missing = is.na(x),
      order = present[order(x[present])]
    )
  }
  jsonlite::write_json(said, file, digits = NA, na = "null")
  structure(columns, class = "data.frame", row.names = c(NA, -size))
}
