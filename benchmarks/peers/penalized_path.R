# The fits of cv.glmnet, without its predictions.
suppressMessages(library(glmnet))
response <- switch(family, cox = survival::Surv(y, status), multinomial = factor(y), y)
offsets <- if (family == "poisson") offset
fit <- function(train) {
  glmnet(x[train, ], response[train], family, offset = offsets[train], lambda = penalties, cox.ties = "efron")
}
invisible(glmnet(x[, 1:5], response, family, nlambda = 2, cox.ties = "efron")) # loads what it needs
run <- timed(function() lapply(0:max(folds), function(fold) fit(folds != fold))[[1]])
whole <- run$value
slopes <- if (is.list(whole$beta)) whole$beta else list(whole$beta)
answer <- list(seconds = run$seconds, fits = lapply(seq_along(whole$lambda), function(level) {
  own <- sapply(slopes, function(each) each[, level])
  rows <- unname(which(rowSums(own != 0) > 0))
  intercepts <- if (family == "cox") 0 else matrix(whole$a0, length(slopes))[, level]
  list(rows = rows - 1, coefficients = as.vector(own[rows, ]), intercepts = intercepts)
}))
