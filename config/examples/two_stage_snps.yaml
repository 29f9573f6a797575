# A genome-wide scan in two stages, after the CGEMS breast cancer study (Li and Xu 2009, section 1.3.3): 550,000 SNPs
# in about 1,200 cases and their controls, then the best 30,000 in about 3,000 more. It needs no data:
#
#     snakemake --cores 1 --configfile config/examples/two_stage_snps.yaml
#
# The effect and the prices are illustrations. docs/design.md explains every key.
study: two_stage_snps
design:
  markers: 550000
  true_markers: 10
  alpha: 1.0e-7                  # for each marker, over the whole study
  cases: 4200
  controls: 4200
  effect: {type: snp, frequency: 0.3, relative_risk: 1.22, model: multiplicative, prevalence: 0.1}
  stages:
    - samples: 0.2857            # 1,200 of 4,200
      keep: 0.054545             # 30,000 of 550,000
      cost: {specimen: 10, array: 500}
    - samples: 0.7143
      cost: {specimen: 10, array: 40, marker: 0.003}
  optimise: {power: 0.8}         # or {budget: 2000000}
