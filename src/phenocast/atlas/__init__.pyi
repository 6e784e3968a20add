from .commands import build as build
from .commands import list as list
from .commands import model as model
from .commands import show as show
