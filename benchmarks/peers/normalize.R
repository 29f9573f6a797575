suppressMessages({library(limma); library(edgeR); library(sva)})
x <- t(x)
work <- list(
  quantile = function() normalizeQuantiles(x),
  combat = function() suppressMessages(ComBat(x, batches)),
  log_cpm = function() cpm(calcNormFactors(DGEList(x)), log = TRUE)
)
run <- timed(work[[step]], runs = 2)
writeBin(as.vector(t(run$value)), "y.f32", size = 4)
answer <- list(seconds = run$seconds)
