description: Everything recorded in the first 48 hours of a stay, as in the PhysioNet 2012 challenge

time_unit: minutes
cohort: {delay_days: 48h}
# The outcomes are in a table of their own, which goes to `train --metadata`.
events: []
predictors: {all: true, demographics: []}
