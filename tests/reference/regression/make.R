# Writes peers.json: a small simulated cohort, and what stats, survival, nnet, lars and leaps make of it.
# Run in this folder: Rscript make.R
.libPaths(c(.libPaths(), "/usr/lib/R/site-library", "/usr/lib/R/library"))
library(survival)
set.seed(4)
n <- 70
x <- matrix(rnorm(n * 10), n) %*% chol(0.7^abs(outer(1:10, 1:10, "-")))
x <- round(64 * sweep(x, 2, seq(0.5, 2, length = 10), "*")) / 64 + 3 # exact in single precision
eta <- drop(scale(x) %*% c(1, -0.9, 0, 0.7, 0, 0, -0.6, 0.5, 0, 0))
d <- data.frame(
  y = round(10 + eta + rnorm(n), 2), class = rbinom(n, 1, plogis(eta)), exposure = sample(1:3, n, TRUE),
  three = findInterval(eta + rlogis(n), c(-0.8, 0.8)), time = ceiling(10 * rexp(n, exp(eta))) / 10,
  status = sample(0:2, n, TRUE, c(0.2, 0.55, 0.25)), weight = sample(1:3, n, TRUE), offset = round(rnorm(n) / 2, 2)
)
d$count <- rpois(n, d$exposure * exp(eta / 2))
d$entry <- d$time * rbinom(n, 1, 0.5) / 2
few <- x[, 1:4]
tight <- glm.control(1e-14, 200)
told <- function(fit, log_likelihood = logLik(fit)) {
  list(parameters = unname(coef(fit)), covariance = unname(vcov(fit)), log_likelihood = c(log_likelihood))
}
copies <- rep(1:n, d$weight)
fits <- list(
  continuous = told(lm(y ~ few[copies, ] + offset(offset), d[copies, ])),
  binary = told(glm(class ~ few + offset(offset), binomial, d, weight, control = tight)),
  count = told(glm(count ~ few + offset(offset + log(exposure)), poisson, d, weight, control = tight)),
  survival = told(coxph(Surv(entry, time, status == 1) ~ few + offset(offset), d, weight, robust = FALSE)),
  competing = told(coxph(Surv(entry, time, status == 2) ~ few + offset(offset), d, weight, robust = FALSE)),
  multiclass = told(nnet::multinom(three ~ few, d, weight, reltol = 1e-15, maxit = 1000, trace = FALSE))
)
links <- list(
  probit = fitted(glm(class ~ few, binomial("probit"), d, control = tight)),
  cloglog = fitted(glm(class ~ few, binomial("cloglog"), d, control = tight)),
  gamma = fitted(glm(time ~ few, Gamma("log"), d, control = tight))
)
aft <- sapply(c("weibull", "lognormal", "loglogistic"), simplify = FALSE, function(errors) {
  fit <- survreg(Surv(time, status > 0) ~ few, d, dist = errors)
  list(parameters = unname(coef(fit)), survival = 1 - psurvreg(1, fit$linear.predictors, fit$scale, errors))
})
types <- c(lar = "lar", lasso = "lasso", stagewise = "forward.stagewise")
paths <- function(rows) lapply(types, function(type) {
  fit <- lars::lars(x[rows, ], d$y[rows], type)
  list(coefficients = unname(coef(fit)), penalties = fit$lambda / sqrt(length(rows)), cp = unname(fit$Cp))
})
members <- function(method) {
  chosen <- summary(leaps::regsubsets(x, d$y, nvmax = 10, method = method))$which[, -1]
  lapply(1:10, function(size) I(unname(which(chosen[size, ])) - 1))
}
frame <- data.frame(x, d)
terms <- paste0("X", 1:10)
stepped <- function(fitter, response, ...) sapply(c("forward", "backward", "both"), simplify = FALSE, function(way) {
  first <- do.call(fitter, list(reformulate(if (way == "backward") terms else "1", response), data = frame, ...))
  I(sort(match(attr(terms(step(first, list(upper = reformulate(terms)), direction = way, trace = 0)), "term.labels"), terms)) - 1)
})
peers <- list(
  values = t(x), samples = d, fits = fits, links = lapply(links, unname), aft = aft,
  lars = list(tall = paths(1:n), wide = paths(1:9)),
  leaps = sapply(c("exhaustive", "forward", "backward"), members, simplify = FALSE),
  step = list(
    continuous = stepped("lm", "y"), binary = stepped("glm", "class", family = binomial),
    survival = stepped("coxph", "Surv(entry, time, status == 1)")
  )
)
jsonlite::write_json(peers, "peers.json", digits = I(9), auto_unbox = TRUE, dataframe = "columns")
