from .fit import Matched as Matched
from .fit import drift as drift
from .fit import match as match
from .fit import match_table as match_table
from .fit import with_importance as with_importance
from .profile import Profile as Profile
from .profile import training_profile as training_profile
from .profile import training_rows as training_rows
