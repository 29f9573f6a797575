# Rscript make.R: small tables, and what limma, edgeR, sva and plink2 make of them.
suppressMessages({library(limma); library(edgeR); library(sva)})
set.seed(1)
with_gaps <- function(x, gaps) replace(x, sample(length(x), gaps), NA)
out <- list(versions = sapply(c("limma", "edgeR", "sva"), function(name) format(packageVersion(name))))

tied <- matrix(round(rnorm(40 * 6, rep(1:6, each = 40)), 1), 40)
gappy <- cbind(with_gaps(tied[, 1:4], 25), tied[, 5:6])
out$quantile <- lapply(list(ties = tied, gaps = gappy), function(x) list(x = x, y = normalizeQuantiles(x)))

draw_counts <- function(log_mean) {
  means <- outer(rlnorm(150, log_mean, 2), runif(8, 0.3, 3))
  means[1:12, 1:3] <- 15 * means[1:12, 1:3]
  matrix(rnbinom(length(means), mu = means, size = 5), 150)
}
log_cpm <- function(x, method) cpm(calcNormFactors(DGEList(x), method = method), log = TRUE)
deep <- draw_counts(5)
deep[13:16, ] <- 0
shallow <- draw_counts(2)
sparse <- draw_counts(7) * rbinom(150 * 8, 1, 0.15)
sparse[1:4, ] <- draw_counts(7)[21:24, ]
out$counts <- list(
  deep = list(x = deep, tmm = log_cpm(deep, "TMM"), median_of_ratios = log_cpm(deep, "RLE"), total = log_cpm(deep, "none")),
  sparse = list(x = sparse, tmm = log_cpm(sparse, "TMM")),
  shallow = list(x = shallow, tmm = log_cpm(shallow, "TMM"),
                 kept = filterByExpr(shallow, group = rep(1:2, c(2, 6)), min.total.count = 0))
)

batch <- rep(c("a", "b", "c"), c(3, 4, 5))
logs <- round(8 + matrix(rnorm(30 * 3), 30)[, factor(batch)] + matrix(rnorm(30 * 12), 30) * rep(1:3, 30 * 3:5) / 2, 2)
constant <- logs
constant[2, batch == "b"] <- 7
combat <- function(x, batch, mean_only = FALSE) {
  list(x = x, batch = batch, mean_only = mean_only, y = ComBat(x, batch, mean.only = mean_only))
}
out$combat <- list(
  plain = combat(logs, batch), mean_only = combat(logs, batch, TRUE), constant = combat(constant, batch),
  one_sample = combat(logs, replace(batch, 12, "d")), gaps = combat(replace(logs, cbind(1:12, 1:12), NA), batch)
)

genotypes <- with_gaps(t(sapply(1:30, function(snp) sample(0:2, 60, TRUE, runif(3)^2))), 40)
calls <- ifelse(is.na(genotypes), "./.", c("0/0", "0/1", "1/1")[genotypes + 1])
stem <- tempfile()
writeLines(c(
  "##fileformat=VCFv4.2",
  paste(c("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", paste0("s", 1:60)), collapse = "\t"),
  paste(1, 1:30, ".\tA\tG\t.\t.\t.\tGT", apply(calls, 1, paste, collapse = "\t"), sep = "\t")
), stem)
system2("plink2", c("--vcf", stem, "--hardy", "--threads", 1, "--out", stem))
out$hardy_weinberg <- list(x = genotypes, p = read.delim(paste0(stem, ".hardy"))$P)

jsonlite::write_json(out, "peers.json", auto_unbox = TRUE, digits = I(7), na = "null")
