suppressMessages(library(glmnet))
run <- timed(function() cv.glmnet(x, y, family = "binomial", foldid = folds, lambda = penalties), runs = 2)
answer <- list(seconds = run$seconds, deviance = run$value$cvm)
