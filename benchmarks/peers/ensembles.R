suppressMessages({library(ranger); library(gbm); library(survival)})
colnames(x) <- paste0("g", seq_len(ncol(x)))
response <- if (exists("follow_up")) Surv(follow_up, y)[1:training] else y[1:training]
own <- x[1:training, ]
run <- timed(function() {
  if (peer == "gbm") {
    gbm.fit(own, response, distribution = "bernoulli", n.trees = trees, interaction.depth = 3, shrinkage = shrinkage,
            n.minobsinnode = 3, verbose = FALSE, keep.data = FALSE)
  } else {
    ranger(x = own, y = if (is.Surv(response)) response else factor(response), num.trees = trees, num.threads = 1,
           importance = if (peer == "permutation") peer else "none", seed = 1, verbose = FALSE)
  }
})
unseen <- x[-(1:training), ]
scores <- if (peer == "gbm") {
  predict(run$value, unseen, n.trees = trees)
} else if (is.Surv(response)) {
  rowSums(predict(run$value, unseen, num.threads = 1)$chf)
} else {
  rowMeans(predict(run$value, unseen, predict.all = TRUE, num.threads = 1)$predictions)
}
answer <- list(seconds = run$seconds, scores = scores)
