# Runs one peer's script. It is given `x` and the settings, and leaves its results in `answer`.
.libPaths(c(.libPaths(), .Library, "/usr/lib/R/site-library")) # Debian's Bioconductor packages, after R's own
invisible(list2env(jsonlite::fromJSON("settings.json"), globalenv()))
if (exists("shape")) x <- matrix(readBin("x.f32", "double", prod(shape), size = 4), shape[1])

# The least wall time of `runs` calls, and the last call's value.
timed <- function(work, runs = 1) {
  seconds <- Inf
  for (run in seq_len(runs)) seconds <- min(seconds, system.time(value <- work())[["elapsed"]])
  list(seconds = seconds, value = value)
}
source(commandArgs(trailingOnly = TRUE)[1])
jsonlite::write_json(answer, "answer.json", auto_unbox = TRUE, digits = NA)
