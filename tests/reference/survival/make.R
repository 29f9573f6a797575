# Writes survival.json: Cox fits with ties, delayed entry, weights and a competing event. Run it here.
library(survival)
set.seed(1)
n <- 50
d <- data.frame(x = round(rnorm(n), 2), w = sample(1:3, n, TRUE), status = sample(0:2, n, TRUE, c(.25, .5, .25)))
d$entry <- ifelse(runif(n) < 0.4, round(runif(n, 0.1, 1), 1), -1)
d$time <- pmax(d$entry, 0) + round(rexp(n, exp(0.7 * d$x) / 2) + 0.1, 1)
d$time <- round(d$time, 1)
new <- data.frame(x = c(-1, 0.5))
horizons <- c(0.5, 1.2, 3)

single <- coxph(Surv(entry, time, status == 1) ~ x, d, weights = w, robust = FALSE)
competing <- coxph(Surv(entry, time, factor(status)) ~ x, d, id = seq_len(n), ties = "efron")
# The multi-state curves are compared without ties, where the hazard has only one definition.
d$untied <- d$time + seq_len(n) * 1e-4
untied <- coxph(Surv(entry, untied, factor(status)) ~ x, d, id = seq_len(n))
states <- summary(survfit(untied, new), times = horizons)$pstate
jsonlite::write_json(list(
  data = d, new = new$x, horizons = horizons,
  slope = unname(coef(single)), log_likelihood = single$loglik[2],
  martingale = unname(residuals(single)), survival = unname(summary(survfit(single, new), times = horizons)$surv),
  competing_slopes = unname(coef(competing)), untied_slopes = unname(coef(untied)),
  free = states[, , 1], incidence = states[, , 2]
), "survival.json", digits = 10, auto_unbox = TRUE, dataframe = "columns")
