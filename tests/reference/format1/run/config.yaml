table: ../simulated-run-table.csv
metadata: ../simulated-run-metadata.csv
taxonomy: null
target: diagnosis
positive: []
negative: []
id: null
subject: null
batch: null
time: null
subgroups: []
where: {}
covariates:
- age
features: []
exclude: []
categorical: []
rank: null
kind: null
seed: 0
simulated: true
recipe:
- ridge
effort: quick
settings: {}
folds: 2
repeats: 1
holdout: null
fold_columns: []
threshold: youden
checksums:
  table: df717b393f59ca23acd87c0b0ab21cc1e1e83c306e484778724fd0a59754ea40
  metadata: 2991b7971f54a76897e3bbaeb6849747f9a1333fcfb64547c6c18a3019206bbd
versions:
  python: 3.14.8
  phenocast: 0.1.0
  numpy: 2.5.5
  scipy: 1.18.1
  pandas: 3.1.2
  scikit-learn: 1.10.0
  imbalanced-learn: 0.14.2
  numba: 0.68.1
  xgboost-cpu: 3.4.1
  lightgbm: 4.7.0
  optuna: 5.1.0
  torch: 2.16.0
  phenocast-source: e863bfe8769b2838
resolved:
  kind: abundance
  id: sample_id
  subject: subject
  batch: null
  classes:
    control:
    - control
    case:
    - case
  repeats: 1
  recipes:
    ridge:
      strength: null
      min_prevalence: 0.05
