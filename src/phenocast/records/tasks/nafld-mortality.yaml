description: Death within two years of a visit, in the NAFLD cohort of Allen et al. 2018

horizon_days: 730

codes:
  nafld: {other: [nafld]}
  hypertension: {other: [htn]}
  dyslipidemia: {other: [dyslipidemia]}
  diabetes: {other: [diabetes]}
  angina: {other: [ang/isc]}
  infarction: {other: [MI]}
  heart_failure: {other: [heart failure]}
  cardiac_arrest: {other: [cardiac arrest]}
  atrial_fibrillation: {other: [afib]}
  stroke: {other: [stroke]}

events:
  - kind: death

predictors:
  demographics: [age, sex]
  diagnoses: [nafld, hypertension, dyslipidemia, diabetes, angina, infarction, heart_failure, cardiac_arrest,
    atrial_fibrillation, stroke]
  # In the published data, chol repeats hdl and dbp repeats sbp, so both are left out.
  labs:
    hdl: {unit: mg/dL, range: [1, 250]}
    sbp: {unit: mmHg, range: [40, 300]}
    fib4: {range: [0, 100]}
    smoke: {range: [0, 1]}
