train <- seq_len(samples)
new <- x[-train, ]
old <- x[train, ]
if (method == "mars") {
  run <- timed(function() earth::earth(old, y[train], degree = 2, nk = 21), 3)
  predicted <- c(predict(run$value, new))
} else if (method == "polyclass") {
  capture.output(run <- timed(function() polspline::polyclass(y[train], old)))
  predicted <- polspline::ppolyclass(cov = new, fit = run$value)[, 2]
} else {
  capture.output(run <- timed(function() polspline::hare(y[train], status[train], old)))
  predicted <- 1 - polspline::phare(1, new, run$value)
}
answer <- list(seconds = run$seconds, predicted = predicted)
