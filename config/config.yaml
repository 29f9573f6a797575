# The example study: can gene expression tell AML from ALL? (Golub et al. 1999)
# Edit this file, or copy it and pass --configfile. Paths start at the working directory.

study: leukemia # results go to results/leukemia/
seed: 1

# What the numbers are: intensity, log, counts or genotype. It picks the default normalization.
assay: intensity

# A column of the sample sheet. For more than two classes: {type: multiclass, column: subtype}
outcome: {type: binary, column: class, positive: AML}

# `features` has a row for each feature and a column for each sample; `samples` has a row for each sample, ids first.
cohorts:
  discovery:
    features: resources/golub/expression.tsv.gz
    samples: resources/golub/samples.tsv
    where: {split: train}
  validation: # optional; any number, by name. Only locked models ever see them.
    test:
      features: resources/golub/expression.tsv.gz
      samples: resources/golub/samples.tsv
      where: {split: test}

# If a patient has several samples, name the column, so that they stay in one fold and count once.
# columns: {group: patient}

# Optional; it replaces the assay's default. This is the chain of Dudoit et al. (2002), which suits these arrays:
# with other data, delete it or change its numbers. Steps that learn are refitted inside every fold.
normalize:
  - clip: {floor: 100, ceiling: 16000}
  - range_filter: {ratio: 5, difference: 500}
  - log: {base: 10}
  - scale_arrays: {center: mean, scale: sd}
  - impute

screen: {test: moderated_t, fdr: 0.05}

# Your name for each model, and its settings. Leave the block out for a default set.
models:
  lasso: {method: lasso}
  elastic_net: {method: elastic_net, mixing: 0.5}
  ridge: {method: ridge}
  forest: {method: random_forest, trees: 500}
  svm50: {method: svm, kernel: linear, top: 50} # the 50 genes are chosen again inside every fold

# Also, for example: estimators: [cv, loo, boot632_plus], permutations: 1000, learning_curve: true
risk: {folds: 10, repeats: 5}
