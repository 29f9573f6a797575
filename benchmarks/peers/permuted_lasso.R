# Part of a loop over permutations. `flat` reads its error off the tuning curve; `nested` tunes inside each fold.
suppressMessages(library(glmnet))
fit <- function(rows, labels, own) cv.glmnet(x[rows, ], labels[rows], family = "binomial", foldid = own)
flat <- timed(function() for (k in seq_len(nrow(y))) fit(seq_len(nrow(x)), y[k, ], folds[k, ]))
nested <- timed(function() sapply(seq_len(nested_count), function(k) {
  p <- numeric(nrow(x))
  for (fold in unique(folds[k, ])) {
    train <- folds[k, ] != fold
    own <- fit(train, y[k, ], as.integer(factor(folds[k, train])))
    p[!train] <- predict(own, x[!train, ], s = "lambda.min", type = "response")
  }
  -2 * mean(log(ifelse(y[k, ] == 1, p, 1 - p)))
}))
answer <- list(flat = flat$seconds / nrow(y), nested = nested$seconds / nested_count, deviance = I(nested$value))
