group: ettc
task:
  - ettc_mathvista
  - ettc_mathvision
  - ettc_tqa
  - ettc_scienceqa
  - ettc_mmstar
  - ettc_mmmu
aggregate_metric_list:
  - metric: ettc  # the other scores follow
    weight_by_size: false
