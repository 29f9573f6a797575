# Writes peers.json: a simulated cohort, and what earth, polspline and mgcv make of it.
# Run in this folder: Rscript make.R
suppressMessages({library(earth); library(polspline); library(mgcv)})
set.seed(8)
n <- 400
x <- matrix(round(256 * rnorm(4 * n)) / 256, n) # exact in single precision
eta <- 2 * pmax(x[, 1], 0) - x[, 2] + x[, 2] * x[, 3] + 0.7 * x[, 3] - 0.8
smooth <- sin(2 * x[, 1]) + 0.5 * x[, 2]
failure <- rweibull(n, exp(0.5 * (x[, 1] > 0)), exp(-0.8 * x[, 2] - 0.6 * x[, 1]))
censoring <- rexp(n, 0.2)
d <- data.frame(
  y = round(eta + rnorm(n, sd = 0.5), 3), class = rbinom(n, 1, plogis(eta)),
  three = max.col(cbind(0, eta, 1.5 * x[, 4]) - log(rexp(3 * n))) - 1,
  time = round(pmin(failure, censoring), 3) + 0.001, status = as.integer(failure < censoring),
  wavy = round(smooth + rnorm(n, sd = 0.5), 3), count = rpois(n, exp(smooth)), a = x[, 1], b = x[, 2]
)
mars <- earth(x, d$y, degree = 2, nk = 21)
classes <- function(y) {
  fit <- polyclass(y, x)
  list(terms = fit$fcts[, 1:4], knots = fit$knots, probabilities = round(ppolyclass(cov = x, fit = fit), 5))
}
hazard <- hare(d$time, d$status, x)
additive <- function(formula, family) {
  fit <- gam(formula, family, d, method = "GCV.Cp", gamma = 1.4)
  part <- predict(fit, data.frame(a = seq(min(d$a), max(d$a), length = 40), b = 0), "terms", se.fit = TRUE)
  list(scores = round(fit$linear.predictors, 5), degrees = summary(fit)$edf, curve = part$fit[, 1], se = part$se.fit[, 1])
}
inner <- function(v) quantile(unique(v), 1:2 / 3)
full <- lm(wavy ~ splines::bs(a, knots = inner(a)) + splines::bs(b, knots = inner(b)), d)
jsonlite::write_json(list(
  x = t(x), data = as.list(d),
  earth = list(fitted = round(c(mars$fitted.values), 5), gcv = mars$gcv, rss = mars$rss, terms = length(mars$selected.terms)),
  binary = classes(d$class), multiclass = classes(d$three),
  hare = list(
    terms = hazard$fcts[, 1:4], knots = hazard$knots,
    survival = sapply(c(0.3, 1.5), function(t) round(1 - phare(t, x, hazard), 5))
  ),
  continuous = additive(wavy ~ s(a, bs = "ps") + s(b, bs = "ps"), gaussian),
  count = additive(count ~ s(a, bs = "ps") + s(b, bs = "ps"), poisson),
  fixed = list(scores = round(unname(fitted(full)), 6), p = anova(lm(wavy ~ splines::bs(a, knots = inner(a)) + b, d), full)[2, 6])
), "peers.json", auto_unbox = TRUE, digits = NA, na = "null")
