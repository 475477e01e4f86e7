group: ettc_direct
task:
  - ettc_mathvista_direct
  - ettc_mathvision_direct
  - ettc_tqa_direct
  - ettc_scienceqa_direct
  - ettc_mmstar_direct
  - ettc_mmmu_direct
aggregate_metric_list:
  - metric: ettc  # the other scores follow
    weight_by_size: false
