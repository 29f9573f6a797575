suppressMessages({library(limma); library(multtest); library(survival)})
x <- t(x)
work <- list(
  limma = function() eBayes(lmFit(x, cbind(1, class)))$t[, 2],
  multtest = function() {
    invisible(capture.output(table <- mt.maxT(x, class, peer_test, B = permutations)))
    table$adjp[order(table$index)]
  },
  coxph = function() apply(x, 1, function(gene) coef(summary(coxph(Surv(time, status) ~ gene)))[4])
)
run <- timed(work[[peer]], runs = if (peer == "limma") 3 else 1)
answer <- list(seconds = run$seconds, found = unname(run$value))
