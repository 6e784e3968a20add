description: >
  The ibd-flare task, adapted to HMP2 (Lloyd-Price et al. 2019). That study has no dated prescriptions, so
  an active symptom score stands for the steroid course. Its hospital stays are dated by their report.

horizon_days: 180
episode_gap_days: 90
follow_up: own_record

codes:
  crohns: {other: [CD]}
  colitis: {other: [UC]}

drugs:
  immunosuppressant: [immunosuppressants, azathioprine, methotrexate, mercaptopurine, infliximab, adalimumab,
    cimzia]
  steroid: [prednisone, budesonide, medrol, iv steroids]
  antibiotic: [antibiotics]

cohort:
  codes: [crohns, colitis]
  event_free_days: 90

events:
  - {kind: encounter, types: [inpatient]}
  - {kind: lab, lab: hbi, at_least: 5}
  - {kind: lab, lab: sccai, at_least: 5}

predictors:
  demographics: [age, sex]
  diagnoses: [crohns]
  drugs: [immunosuppressant, steroid, antibiotic]
  previous_episodes: previous_flares
  labs: {hbi: {}, sccai: {}, calprotectin: {}, crp: {}, esr: {}}
