# Writes peers.json from pROC, ipred, survival and stats. Run it here, and then make.py.
suppressMessages({library(survival); library(pROC); library(ipred)})
set.seed(5)

n <- 120
two <- data.frame(y = rbinom(n, 1, 0.35))
two$score <- round(plogis(rnorm(n) + 1.2 * two$y - 1), 1) * 0.9 + 0.05
three <- list(y = sample(0:2, n, TRUE, c(.5, .3, .2)))
odds <- exp(matrix(rnorm(3 * n), n) + outer(three$y, 0:2, "=="))
three$p <- round(odds / rowSums(odds), 4)
area <- function(y, score) roc(as.integer(y), score, direction = "<", levels = 0:1)
two <- c(two, list(delong = as.numeric(ci.auc(area(two$y, two$score))),
                   wilson = prop.test(sum((two$score > 0.5) != two$y), n, correct = FALSE)$conf.int))
three$auc <- mean(sapply(0:2, function(k) auc(area(three$y == k, three$p[, k + 1]))))

# Tied times and scores, delayed entry and a competing event.
d <- data.frame(x = round(rnorm(n), 1), status = sample(0:2, n, TRUE, c(.3, .5, .2)), fit = sample(0:3, n, TRUE),
                w = sample(1:3, n, TRUE), entry = ifelse(runif(n) < 0.4, round(runif(n, 0.1, 1), 1), -1))
d$time <- round(pmax(d$entry, 0) + rexp(n, exp(0.7 * d$x) / 2) + 0.1, 1)
d$group <- findInterval(d$x, c(-0.4, 0.5))
harrell <- function(formula, ...) unname(concordance(formula, data = d, reverse = TRUE, ...)$concordance)
curve <- summary(survfit(Surv(entry, time, factor(status)) ~ 1, d, id = seq_len(n)))
follow_up <- list(
  data = d, c = harrell(Surv(time, status == 1) ~ x), c_delayed = harrell(Surv(entry, time, status == 1) ~ x),
  c_within_fits = harrell(Surv(entry, time, status == 1) ~ x + strata(fit)),
  c_weighted = unname(concordance(Surv(time, status == 1) ~ x, d, weights = w, reverse = TRUE)$concordance),
  c_se = sqrt(concordance(Surv(time, status == 1) ~ x, d)$var),
  uno = harrell(Surv(time, status == 1) ~ x, timewt = "n/G2", ymax = 2.05),
  times = curve$time, free = curve$pstate[, 1], incidence = curve$pstate[, 2],
  log_rank = survdiff(Surv(time, status == 1) ~ group, d)$chisq,
  log_rank_delayed = coxph(Surv(entry, time, status == 1) ~ factor(group), d, ties = "exact", iter.max = 0)$score
)

# Each draw's predictions are stored, so that only the estimators are compared.
m <- 40
b <- data.frame(y = factor(rep(0:1, c(24, 16))), matrix(rnorm(m * 5), m))
b$X1 <- b$X1 + 1.5 * (b$y == 1)
drawn <- replicate(30, sample(m, m, TRUE), simplify = FALSE)
ipred_error <- function(estimator) errorest(
  y ~ ., b, model = MASS::lda, predict = function(object, newdata) predict(object, newdata)$class,
  estimator = estimator, est.para = control.errorest(nboot = length(drawn), list.tindx = drawn))$error
posterior <- function(rows) round(unname(predict(MASS::lda(y ~ ., b[rows, ]), b)$posterior[, 2]), 5)
bootstrap <- list(y = as.integer(b$y) - 1, counts = t(sapply(drawn, tabulate, m)), p = t(sapply(drawn, posterior)),
                  apparent = posterior(1:m), loo_bootstrap = ipred_error("boot"), boot632_plus = ipred_error("632plus"))

g <- data.frame(x = round(rnorm(m), 2), exposure = sample(1:3, m, TRUE), status = rbinom(m, 1, 0.7))
g <- transform(g, continuous = round(x + rnorm(m), 2), binary = rbinom(m, 1, plogis(x)),
               count = rpois(m, exposure * exp(x / 2)), time = round(rexp(m, exp(x)), 1) + 0.1)
fits <- list(continuous = lm(continuous ~ x, g), binary = glm(binary ~ x, binomial, g),
             count = glm(count ~ x + offset(log(exposure)), poisson, g), survival = coxph(Surv(time, status) ~ x, g))
criteria <- lapply(fits, function(fit) list(coefficients = I(unname(coef(fit))), aic = AIC(fit), bic = BIC(fit)))
criteria$continuous$gcv <- unname(mgcv::gam(continuous ~ x, data = g)$gcv.ubre)
criteria$continuous$loo <- mean((resid(fits$continuous) / (1 - hatvalues(fits$continuous)))^2)
jsonlite::write_json(list(two = two, three = three, follow_up = follow_up, bootstrap = bootstrap, regression = g,
                          criteria = criteria), "peers.json", digits = 10, auto_unbox = TRUE, dataframe = "columns")
