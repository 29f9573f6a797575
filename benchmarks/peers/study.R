# The study as a careful analyst would script it: screen, nested cross-validation, final fits and figures.
suppressMessages({library(limma); library(glmnet); library(ranger)})
run <- timed(function() {
  values <- as.matrix(data.table::fread("features.tsv", nThread = cores), rownames = 1)
  y <- as.integer(read.delim("samples.tsv")$class == "case")
  screen <- topTable(eBayes(lmFit(values, cbind(1, y))), coef = 2, number = Inf)
  write.table(screen, "screen.tsv", sep = "\t")
  x <- t(values)
  tasks <- rbind(expand.grid(fold = 1:10, round = seq_len(nrow(folds))), c(0, 1)) # fold 0 is the final fit
  fits <- parallel::mclapply(seq_len(nrow(tasks)), mc.cores = cores, function(task) {
    assigned <- folds[tasks$round[task], ]
    train <- assigned != tasks$fold[task]
    lasso <- cv.glmnet(x[train, ], y[train], family = "binomial", foldid = as.integer(factor(assigned[train])))
    forest <- ranger(
      x = x[train, ], y = factor(y[train]), probability = TRUE, min.node.size = 1, num.threads = 1, seed = task
    )
    if (all(train)) return(saveRDS(list(lasso, forest), "models.rds"))
    data.frame(
      y = y[!train],
      lasso = predict(lasso, x[!train, ], s = "lambda.min", type = "response")[, 1],
      forest = predict(forest, x[!train, ], num.threads = 1)$predictions[, "1"]
    )
  })
  held_out <- do.call(rbind, fits)
  pdf("report.pdf")
  plot(screen$logFC, -log10(screen$P.Value))
  hist(screen$P.Value)
  dev.off()
  lapply(held_out[-1], function(p) -2 * mean(log(ifelse(held_out$y == 1, p, 1 - p))))
})
answer <- c(seconds = run$seconds, run$value)
