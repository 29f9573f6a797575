# Writes peers.json: Rscript make.R, with geepack, lme4, survival, pROC and jsonlite.
suppressMessages({library(geepack); library(lme4); library(survival)})
set.seed(5)
id <- rep(1:30, sample(1:5, 30, replace = TRUE))
n <- length(id)
own <- rnorm(30)[id]
d <- data.frame(id, a = round(rnorm(n) + rnorm(30)[id], 2), b = round(rnorm(n, 8, 2), 2), exposure = sample(1:3, n, TRUE))
d$continuous <- round(3 + d$a - 0.3 * d$b + own + rnorm(n), 2)
d$binary <- rbinom(n, 1, plogis(0.7 * d$a + 1.2 * own))
d$count <- rpois(n, d$exposure * exp(0.3 * d$a + 0.5 * own))
d$time <- round(rexp(n, exp(0.6 * d$a)), 2) + 0.01
d$event <- rbinom(n, 1, 0.7)

control <- geese.control(epsilon = 1e-10, maxit = 100)
gee <- list()
for (kind in c("continuous", "binary", "count")) for (structure in c("exchangeable", "independence")) {
  family <- list(continuous = gaussian, binary = binomial, count = poisson)[[kind]]
  formula <- as.formula(paste(kind, "~ a + b", if (kind == "count") "+ offset(log(exposure))"))
  fit <- geeglm(formula, family, d, id = id, corstr = structure, control = control)
  gee[[kind]][[structure]] <- list(
    coefficients = coef(fit), se = sqrt(diag(fit$geese$vbeta)), correlation = sum(fit$geese$alpha), qic = QIC(fit)[["QIC"]]
  )
}

mixed <- lapply(c(reml = TRUE, ml = FALSE), function(reml) {
  fit <- lmer(continuous ~ a + b + (1 | id), d, REML = reml)
  variances <- as.data.frame(VarCorr(fit))$vcov
  conditional <- sum(dnorm(d$continuous, fitted(fit), sigma(fit), log = TRUE))
  list(
    coefficients = fixef(fit), se = sqrt(diag(as.matrix(vcov(fit)))), correlation = variances[1] / sum(variances),
    caic = -2 * conditional + 2 * (sum(hatvalues(fit)) + 1)
  )
})

# `a` serves as a score on the scale of the link, and `b` as a covariate or a rival score.
cox <- coxph(Surv(time, event) ~ b + I(a / sd(a)), d)
curve <- summary(survfit(Surv(time, event) ~ 1, d), times = 1)
delong <- pROC::roc.test(d$binary, d$a, d$a + d$b / 2, direction = "<", quiet = TRUE)
scores <- list(
  intercept = coef(glm(binary ~ offset(a), binomial, d)), slope = coef(glm(binary ~ a, binomial, d))[[2]],
  cox = c(coef(cox)[[2]], sqrt(vcov(cox)[2, 2])), risk_by_1 = 1 - curve$surv,
  auc_difference = c(-diff(delong$estimate), delong$conf.int)
)
jsonlite::write_json(list(data = d, gee = gee, mixed = mixed, scores = scores), "peers.json",
                     dataframe = "columns", digits = 10, auto_unbox = TRUE)
