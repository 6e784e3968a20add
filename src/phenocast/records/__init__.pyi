from .build import Visits as Visits
from .build import build_visits as build_visits
from .task import Task as Task
from .task import load_task as load_task
