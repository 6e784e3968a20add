description: A flare of inflammatory bowel disease within 180 days of a visit (Gan et al. 2021)

horizon_days: 180
episode_gap_days: 90

# The study asked for 365 days of later record and for a lab result. Both look ahead, so both are off.
min_followup_days: 0
require_lab: false
# Visits with less than a whole window of follow-up are kept, as censored. This would leave them out.
require_full_window: false

codes:
  crohns: {icd9: [555*], icd10: [K50*], snomed: [34000006], omop: [201606]}
  colitis: {icd9: [556*], icd10: [K51*], snomed: [64766004], omop: [81893]}
  # Other reasons for a steroid: COPD, asthma, bronchitis, sinusitis, rhinitis, rheumatoid arthritis, lupus,
  # skin disease, polymyalgia rheumatica, cluster headache and autoimmune hepatitis.
  comorbidity:
    icd9: [491*, 492*, 496*, 493*, 490*, 461*, 473*, 472*, 477*, 714*, 710*, 69*, 725*, 339*, 571.42]
    icd10: [J44*, J45*, J20*, J01*, J30*, J31*, M05*, L*, M35.3, G44.0*, K75.4]

drugs:
  steroid: [prednisone, prednisolone, methylprednisolone, methylprednisone, hydrocortisone, cortisone,
    budesonide, tixocortol, pivalone, deltasone, medrol, entocort, uceris]
  immunosuppressant: [mercaptopurine, azathioprine, methotrexate, adalimumab, certolizumab, golimumab,
    infliximab, purinethol, imuran, humira, cimzia, simponi, remicade]

cohort:
  codes: [crohns, colitis]
  min_dates: 2
  one_of_them: [outpatient]
  min_age: 18
  subtypes: {CD: crohns, UC: colitis}
  mixed_subtype: indeterminate

events:
  - kind: encounter
    types: [inpatient, emergency]
    codes: [crohns, colitis]
  - kind: prescription
    drugs: [steroid]
    oral: true
    min_days_supply: 7
    unless_codes: [comorbidity]
    unless_days_before: 7

predictors:
  demographics: [age, sex, race]
  drugs: [immunosuppressant]
  previous_episodes: previous_flares
  # The study gives no ranges. These are wide: they remove entry errors, not sick patients.
  labs:
    urea_nitrogen:
      {names: [3094-0, 6299-2, BUN, blood urea nitrogen], omop: [3013682],
       unit: mg/dL, units: {mmol/L: 2.801}, range: [0, 250]}
    calcium:
      {names: [17861-6, 49765-1, 2000-8, Ca, total calcium, calcium total], omop: [3006906],
       unit: mg/dL, units: {mmol/L: 4.008, mEq/L: 2.004}, range: [4, 20]}
    chloride:
      {names: [2075-0, 2069-3, Cl], omop: [3014576], unit: mmol/L, units: {mEq/L: 1}, range: [50, 175]}
    creatinine:
      {names: [2160-0, 38483-4, 14682-9, creat, Cr], omop: [3016723],
       unit: mg/dL, units: {umol/L: 0.01131, mmol/L: 11.31}, range: [0.1, 30]}
    glucose:
      {names: [2345-7, 2339-0, 14749-6, random glucose, glucose random], omop: [3004501],
       unit: mg/dL, units: {mmol/L: 18.016}, range: [20, 2000]}
    mcv:
      {names: [787-2, 30428-7, mean corpuscular volume, mean cell volume], omop: [3023599],
       unit: fL, units: {um^3: 1}, range: [40, 160]}
    platelets:
      {names: [777-3, 26515-7, platelet, platelet count, PLT], omop: [3024929],
       unit: 10^3/uL, units: {10^9/L: 1, G/L: 1, /nL: 1, /uL: 0.001}, range: [0, 2500]}
    potassium:
      {names: [2823-3, 6298-4, K], omop: [3023103], unit: mmol/L, units: {mEq/L: 1}, range: [1, 12]}
    sodium:
      {names: [2951-2, 2947-0, Na], omop: [3019550], unit: mmol/L, units: {mEq/L: 1}, range: [90, 200]}
    wbc:
      {names: [6690-2, 26464-8, white blood cell count, white blood cells, white cell count, white cells,
         WBC count, leukocytes], omop: [3000905],
       unit: 10^3/uL, units: {10^9/L: 1, G/L: 1, /nL: 1, /uL: 0.001}, range: [0, 500]}
    # Too rare in the study's records to be kept, but common at some sites.
    crp:
      {names: [1988-5, C-reactive protein], unit: mg/L, units: {mg/dL: 10}, range: [0, 1000]}
    albumin:
      {names: [1751-7], unit: g/dL, units: {g/L: 0.1}, range: [0.5, 7]}
    calprotectin:
      {names: [38445-3, fecal calprotectin, faecal calprotectin],
       unit: ug/g, units: {mg/kg: 1}, range: [0, 100000]}
