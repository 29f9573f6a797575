# A first stage on DNA pools of 125 cases or 125 controls, after the Women's Health Initiative's studies (Li and Xu
# 2009, section 1.3.3). Two stages of single genotypes follow. It needs no data:
#
#     snakemake --cores 1 --configfile config/examples/dna_pools.yaml
#
# The effect, the errors and the prices are illustrations. Try `model: recessive` to see what pooling can lose.
study: dna_pools
design:
  markers: 360000
  true_markers: 10
  alpha: 1.0e-7
  cases: 2500
  controls: 2500
  effect: {type: snp, frequency: 0.2, relative_risk: 1.35, model: multiplicative, prevalence: 0.05}
  cost: {specimen: 10, array: 20, marker: 0.02}      # of the stages that give no prices of their own
  stages:
    - samples: 0.4               # eight pools of each class
      keep: 0.025
      pool_size: 125
      replicates: 2
      pool_error: 0.1            # the amounts of DNA in a pool vary by 10%
      measurement_error: 0.02    # of one array's reading of an allele frequency
      cost: {specimen: 10, array: 1000}
    - {samples: 0.3, keep: 0.0008}
    - {samples: 0.3}
  optimise: {budget: 400000}

  # To allocate your specimens, add:
  # outcome: {type: binary, column: status, positive: case}
  # allocate: {samples: specimens.tsv, pair: matched_set, balance: [age, centre]}
  #
  # As each stage's table arrives, add to that stage:
  # data: {features: stage_1.tsv}
