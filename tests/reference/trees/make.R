# Writes peers.json: simulated data, rpart's trees on them, and the held-out accuracy of ranger and gbm.
# From this folder: Rscript make.R
suppressMessages({library(rpart); library(survival); library(ranger); library(gbm)})
set.seed(1)
n <- 500; train <- 1:200; test <- 201:n
x <- matrix(round(rnorm(n * 6), 2), n); x[, 6] <- round(x[, 1] + 0.5 * x[, 6], 2); colnames(x) <- paste0("g", 1:6)
cause <- x[, 1] + (x[, 2] > 0) * x[, 3]
exposure <- round(runif(n, 1, 3), 1)
failure <- rexp(n, exp(cause)); censoring <- rexp(n, 0.3)
y <- list(continuous = round(cause + rnorm(n, sd = 0.5), 3), binary = as.integer(cause + rlogis(n, scale = 0.6) > 0),
          count = rpois(n, exposure * exp(0.6 * cause)), exposure = exposure,
          time = round(pmin(failure, censoring), 3) + 0.001, status = as.integer(failure < censoring))
d <- data.frame(x); own <- d[train, ]
stage <- sample(0:5, 200, TRUE); gappy <- own; gappy$g1[sample(200, 30)] <- NA; gappy$g6[sample(200, 20)] <- NA

control <- function(depth) rpart.control(minsplit = 30, minbucket = 15, cp = -1, maxdepth = depth, xval = 0)
value <- y$continuous[train]; label <- factor(y$binary[train]); staged <- value + 2 * (stage %in% c(1, 4))
regression <- rpart(value ~ ., own, control = rpart.control(minsplit = 30, minbucket = 15, cp = 1e-6, xval = 0))
trees <- list(
  squared_error = rpart(value ~ ., own, control = control(3)),
  gini = rpart(label ~ ., own, control = control(2)),
  entropy = rpart(label ~ ., own, parms = list(split = "information"), control = control(2)),
  poisson_deviance = rpart(cbind(exposure[train], y$count[train]) ~ ., own, method = "poisson", parms = list(shrink = 0), control = control(2)),
  exponential_deviance = rpart(Surv(y$time[train], y$status[train]) ~ ., own, parms = list(shrink = 0), control = control(1)),
  gaps = rpart(value ~ ., gappy, control = control(2)),
  category = rpart(staged ~ ., cbind(own, stage = factor(stage)), control = control(3)))

follow <- Surv(y$time, y$status)
concordance_of <- function(risk) concordance(follow[test] ~ risk, reverse = TRUE)$concordance
squared <- function(predicted, observed) mean((predicted - observed[test])^2)
boosted <- function(response, family, offset = NULL) {
  fit <- gbm.fit(own, response, offset, distribution = family, n.trees = 300, interaction.depth = 3, shrinkage = 0.05,
                 n.minobsinnode = 3, verbose = FALSE)
  suppressWarnings(predict(fit, d[test, ], n.trees = 300))
}
forest <- function(response, ...) predict(ranger(x = own, y = response, num.threads = 1, seed = 1, ...), d[test, ])
accuracy <- list(
  random_forest = list(
    binary = squared(forest(label, probability = TRUE, min.node.size = 1)$predictions[, 2], y$binary),
    continuous = squared(forest(value)$predictions, y$continuous),
    survival = concordance_of(rowSums(forest(follow[train], mtry = 2)$chf))),
  gradient_boosting = list(
    binary = squared(plogis(boosted(y$binary[train], "bernoulli")), y$binary),
    continuous = squared(boosted(value, "gaussian"), y$continuous),
    count = squared(exp(boosted(y$count[train], "poisson", log(exposure[train]))), y$count / exposure),
    survival = concordance_of(boosted(follow[train], "coxph"))))
importance <- ranger(x = own, y = value, num.trees = 2000, importance = "permutation", min.bucket = 4, seed = 1)
jsonlite::write_json(
  list(x = t(x), y = y, stage = stage, gappy = unname(t(as.matrix(gappy))), leaves = lapply(trees, function(tree) unname(tree$where)),
       complexities = unname(regression$cptable[, 1]), splits = unname(regression$cptable[, 2]), accuracy = accuracy,
       importance = unname(importance$variable.importance)),
  "peers.json", auto_unbox = TRUE, digits = 8, na = "null")
