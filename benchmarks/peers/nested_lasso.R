# Each fold is tuned on the other folds, as oncosieve does it.
suppressMessages(library(glmnet))
run <- timed(function() {
  p <- numeric(length(y))
  for (fold in unique(folds)) {
    train <- folds != fold
    fit <- cv.glmnet(x[train, ], y[train], family = "binomial", foldid = as.integer(factor(folds[train])))
    p[!train] <- predict(fit, x[!train, ], s = "lambda.min", type = "response")
  }
  p
})
answer <- list(seconds = run$seconds, deviance = -2 * mean(log(ifelse(y == 1, run$value, 1 - run$value))))
