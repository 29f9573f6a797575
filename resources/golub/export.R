# Writes this folder's two tables from the R package mpm. Run it here: Rscript export.R
data(Golub, Golub.grp, package = "mpm")
ids <- sprintf("P%02d", as.integer(colnames(Golub)[-1]))
write_tsv <- function(table, file) write.table(table, file, sep = "\t", quote = FALSE, row.names = FALSE)
write_tsv(setNames(Golub, c("gene", ids)), gzfile("expression.tsv.gz"))
write_tsv(data.frame(
  sample = ids,
  class = c("ALL", "ALL", "AML")[Golub.grp],
  subtype = c("ALL-B", "ALL-T", "AML")[Golub.grp],
  split = rep(c("train", "test"), c(38, 34))
), "samples.tsv")
