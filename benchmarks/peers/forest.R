suppressMessages(library(ranger))
colnames(x) <- paste0("g", seq_len(ncol(x)))
runs <- lapply(seeds, function(seed) {
  timed(function() ranger(x = x, y = factor(y), num.trees = 500, num.threads = 1, seed = seed)$prediction.error)
})
answer <- list(seconds = min(sapply(runs, `[[`, "seconds")), errors = sapply(runs, `[[`, "value"))
