# Writes glmnet.json: a small data set, and glmnet's coefficients on it. Run it in this folder.
suppressMessages({library(glmnet); library(survival)})
set.seed(4)
n <- 60
p <- 8
x <- round(sweep(matrix(rnorm(n * p), n) + 0.6 * rnorm(n), 2, runif(p, 0.5, 3), "*") + 5, 2)
cause <- drop(scale(x[, 1:4]) %*% c(0.5, 1, -0.8, 0.5))
data <- list(
  x = t(x), weights = sample(0:3, n, TRUE, c(0.1, 0.5, 0.3, 0.1)), binomial = rbinom(n, 1, plogis(cause)),
  multinomial = findInterval(cause + rnorm(n), c(-0.5, 0.6)), gaussian = round(20 + 4 * (cause + rnorm(n)), 2),
  exposure = round(runif(n, 1, 3), 2), time = round(rexp(n, exp(cause)), 1) + 0.1, status = rbinom(n, 1, 0.75)
)
data$poisson <- rpois(n, data$exposure * exp(0.5 + 0.5 * cause))
data$entry <- floor(10 * data$time * runif(n) * rbinom(n, 1, 0.5) * 0.99) / 10
data$time <- round(data$time, 1)
penalties <- c(0.3, 0.1, 0.03)
cases <- expand.grid(
  outcome = c("binomial", "multinomial", "gaussian", "poisson", "cox", "delayed"), mixing = c(1, 0.4, 0),
  varied = c(FALSE, TRUE), stringsAsFactors = FALSE
)
fits <- lapply(split(cases, seq_len(nrow(cases))), function(case) with(c(case, data[-1]), {
  y <- switch(outcome, cox = Surv(time, status), delayed = Surv(entry, time, status), data[[outcome]])
  # A varied case has weights and an unpenalized first feature. The factors sum to p, so glmnet keeps them.
  used <- !varied | weights > 0
  fit <- glmnet(
    x[used, ], y[used], sub("delayed", "cox", outcome), weights = if (varied) weights[used], alpha = mixing,
    offset = if (outcome == "poisson") log(exposure[used]), lambda = penalties, cox.ties = "efron",
    penalty.factor = if (varied) c(0, rep(p / (p - 1), p - 1)) else rep(1, p), control = list(thresh = 1e-14, maxit = 1e7)
  )
  slopes <- if (is.list(fit$beta)) fit$beta else list(fit$beta)
  c(as.list(case), list(
    coefficients = lapply(seq_along(penalties), function(level) t(sapply(slopes, function(each) each[, level]))),
    intercepts = if (!is.null(fit$a0)) t(matrix(fit$a0, length(slopes)))
  ))
}))
tuned <- cv.glmnet(x, data$gaussian, foldid = rep_len(1:5, n), lambda = 0.01^(-40:120 / 99), control = list(thresh = 1e-14))
answer <- list(
  version = as.character(packageVersion("glmnet")), data = data, penalties = penalties, fits = unname(fits),
  cv = tuned$lambda.min, one_se = tuned$lambda.1se
)
jsonlite::write_json(answer, "glmnet.json", auto_unbox = TRUE, digits = I(7), null = "null")
