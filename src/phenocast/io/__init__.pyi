from .cohorts import read_cohort as read_cohort
from .cohorts import read_for_model as read_for_model
from .inputs import checksum as checksum
from .inspection import describe as describe
