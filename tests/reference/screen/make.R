# Rscript make.R: small tables, and what limma, survival, qvalue, locfdr, multtest, plink2 and base R make of them.
.libPaths(c(.libPaths(), "/usr/lib/R/site-library"))
peers <- c("limma", "survival", "qvalue", "locfdr", "multtest")
for (name in peers) suppressMessages(library(name, character.only = TRUE))
set.seed(1)
out <- list(versions = as.list(sapply(peers, function(name) format(packageVersion(name)))))
single <- function(x) round(x * 64) / 64 # exact in single precision, and with ties
each <- function(x, test) t(apply(x, 1, function(row) unname(test(row))))

n <- 24
class <- rep(0:1, 12); three <- sample(rep(0:2, 8)); pair <- rep(1:12, each = 2); age <- single(rnorm(n) + class / 2)
level <- runif(40, 4, 12)
x <- level + matrix(rnorm(40 * n), 40) * sqrt(5 / rchisq(40, 5)) * 6 / level + matrix(rnorm(40 * 12), 40)[, pair] / 2
x[1:5, ] <- x[1:5, ] + rep(class, each = 5)
x <- single(x); gappy <- replace(x, sample(length(x), 60), NA)
counts <- matrix(rnbinom(40 * n, mu = outer(2^(level - 2), runif(n, 0.3, 3)), size = 6), 40)
value <- single(age + x[1, ] + rnorm(n)); exposure <- single(runif(n, 1, 3))
count <- rnbinom(n, mu = exposure * exp(1 + age / 2), size = 2)
out$small <- list(x = x, gappy = gappy, class = class, three = three, pair = pair, age = age, value = value,
                  count = count, exposure = exposure, logs = voom(counts)$E, depths = colSums(counts) + 1)
moderated <- function(y, design, ...) {
  table <- topTable(eBayes(lmFit(y, design), ...), ncol(design), Inf, sort.by = "none")
  cbind(table$logFC, table$logFC / table$t, table$t, table$P.Value, table$adj.P.Val)
}
several <- function(y) {
  table <- topTable(eBayes(lmFit(y, model.matrix(~ age + factor(three)))), 3:4, Inf, sort.by = "none")
  cbind(pmax(table[, 1], table[, 2], 0) - pmin(table[, 1], table[, 2], 0), NA, table$F, table$P.Value)
}
plain <- model.matrix(~class); adjusted <- model.matrix(~ age + class); paired <- model.matrix(~ factor(pair) + age + class)
last <- function(fit) tail(coef(summary(fit)), 1)
out$tests <- list(
  moderated = moderated(x, plain), adjusted = moderated(x, adjusted), paired = moderated(x, paired),
  gaps = moderated(gappy, adjusted), paired_gaps = moderated(gappy, paired), trend = moderated(x, plain, trend = TRUE),
  voom = moderated(voom(counts, adjusted), adjusted), voom_paired = moderated(voom(counts, paired), paired),
  several = several(x), several_gaps = each(gappy, function(g) c(NA, NA, unlist(anova(lm(g ~ age + factor(three)))[2, 4:5]))),
  t = each(gappy, function(g) last(lm(g ~ age + class))),
  f = each(x, function(g) c(NA, NA, unlist(anova(lm(g ~ factor(three)))[1, 4:5]))),
  welch = each(gappy, function(g) with(t.test(g[class == 1], g[class == 0]), c(-diff(estimate), stderr, statistic, p.value))),
  wilcoxon = each(gappy, function(g) with(wilcox.test(g[class == 1], g[class == 0], exact = FALSE, correct = FALSE),
    c(statistic / prod(table(class[!is.na(g)])) - 0.5, NA, NA, p.value))),
  signed_rank = each(gappy, function(g) c(NA, NA, NA,
    wilcox.test(g[class == 1], g[class == 0], paired = TRUE, exact = FALSE, correct = FALSE)$p.value)),
  kruskal = each(gappy, function(g) with(kruskal.test(g, three), c(NA, NA, statistic, p.value))),
  median = each(gappy, function(g) c(diff(tapply(g, class, median, na.rm = TRUE)), NA)),
  linear = each(gappy, function(g) last(lm(value ~ age + g)))
)
tight <- glm.control(1e-14, 100)
three_ways <- function(name, y, family, offset = 0 * age) {
  found <- each(gappy[6:20, ], function(g) {
    fit <- glm(y ~ age + g, family, offset = offset, control = tight)
    null <- glm(y ~ age, family, offset = offset, subset = !is.na(g), control = tight)
    c(last(fit), sapply(c("Rao", "LRT"), function(test) anova(null, fit, test = test)[2, "Pr(>Chi)"]))
  })
  out$regressions[[name]] <<- found
}
three_ways("logistic", class, binomial); three_ways("poisson", count, poisson, log(exposure))
out$quasipoisson <- each(gappy[6:20, ], function(g) last(glm(count ~ age + g, quasipoisson, offset = log(exposure), control = tight)))
out$interaction <- list(
  binary = each(gappy[6:12, ], function(g) last(glm(class ~ age * g, binomial, control = tight))),
  continuous = each(gappy[6:12, ], function(g) last(lm(value ~ age * g))))

m <- 60
time <- ceiling(rexp(m) * 6); status <- rbinom(m, 1, 0.7); entry <- floor(time * runif(m) * rbinom(m, 1, 0.5))
stratum <- rep(1:3, each = 20); stage <- single(rnorm(m)); sets <- rep(1:20, each = 3); case <- rep(c(0, 0, 1), 20)
y <- single(matrix(rnorm(12 * m), 12) - outer(runif(12), log(time)) + outer(runif(12), case))
y[7:12, ][sample(6 * m, 20)] <- NA
out$followed <- list(x = y, time = time, status = status, entry = entry, stratum = stratum, stage = stage, sets = sets, case = case)
cox <- function(outcome, others) each(y, function(g) {
  data <- na.omit(data.frame(g, time, status, entry, stratum, stage, sets, case, one = 1))
  fit <- function(terms, ...) coxph(as.formula(paste(outcome, "~", terms)), data, eps = 1e-11, ...)
  full <- fit(paste(others, "+ g")); null <- fit(others)
  score <- fit(paste(others, "+ g"), init = c(coef(null), 0), iter.max = 0)$score
  c(last(full)[-2], pchisq(c(score, 2 * (full$loglik[2] - tail(null$loglik, 1))), 1, lower.tail = FALSE))
})
out$regressions$cox <- cox("Surv(time, status)", "1")
out$regressions$cox_in_full <- cox("Surv(entry, time, status)", "stage + strata(stratum)")
out$regressions$conditional <- cox("Surv(one, case)", "stage + strata(sets)")

few <- c(1:7, 9, 11) # four against five, with all 126 relabellings
for (test in c("t.equalvar", "t", "wilcoxon")) {
  values <- if (test == "wilcoxon") x[, few] + outer(rep(1, 40), 1:9 / 1024) else x[, few]
  invisible(capture.output(table <- mt.maxT(values, c(class[1:7], 0, 1), test, B = 0)))
  out$max_t[[test]] <- list(x = values, p = as.matrix(table[order(table$index), c("rawp", "adjp")]))
}
out$max_t$class <- c(class[1:7], 0, 1)

z <- round(c(rnorm(1800, 0.2, 1.2), rnorm(200, 3.5)), 3); p <- 2 * pnorm(-abs(z)); shown <- seq(1, 2000, 20)
fit <- locfdr(z, plot = 0)
out$many <- list(z = z, null = unname(fit$fp0["mlest", ]), local = fit$fdr[shown], share = qvalue(p)$pi0, adjusted = c(
  list(storey = qvalue(p)$qvalues[shown]),
  lapply(c(benjamini_hochberg = "BH", benjamini_yekutieli = "BY", bonferroni = "bonferroni", holm = "holm"),
         function(method) p.adjust(p, method)[shown])))

people <- 150; sick <- rep(0:1, 75); smoke <- single(rnorm(people) + sick / 2)
snps <- t(sapply(1:12, function(snp) rbinom(people, 2, 0.25 + (snp < 5) * 0.25 * sick)))
snps[12, ] <- sick * rbinom(people, 1, 0.2) # carried by cases alone
snps[sample(length(snps), 30)] <- NA
folder <- tempdir(); path <- function(name) file.path(folder, name)
put <- function(table, name, ...) write.table(table, path(name), quote = FALSE, row.names = FALSE, sep = "\t", ...)
calls <- matrix(ifelse(is.na(snps), "./.", c("0/0", "0/1", "1/1")[snps + 1]), 12, dimnames = list(NULL, paste0("s", 1:people)))
put(data.frame(`#CHROM` = 1, POS = 1:12, ID = 1:12, REF = "A", ALT = "G", QUAL = ".", FILTER = ".", INFO = ".", FORMAT = "GT",
               calls, check.names = FALSE), "snps.vcf")
put(data.frame(IID = colnames(calls), sick = sick + 1), "sick"); put(data.frame(IID = colnames(calls), smoke), "smoke")
system2("plink2", c("--vcf", path("snps.vcf"), "--pheno", path("sick"), "--covar", path("smoke"), "--out", path("o"),
                    "--glm hide-covar omit-ref cols=+beta"), stdout = FALSE)
table <- read.delim(path("o.sick.glm.logistic.hybrid"))
out$snps <- list(x = snps, sick = sick, smoke = smoke, plink = as.matrix(table[c("BETA", "SE", "Z_STAT", "P")]),
  firth = table$FIRTH. == "Y",
  armitage = apply(snps[1:11, ], 1, function(g) prop.trend.test(table(g, sick)[, 2], table(g))$p.value))
jsonlite::write_json(out, "peers.json", auto_unbox = TRUE, digits = I(8), na = "null")
