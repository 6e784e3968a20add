"""Disease prediction whose reported accuracy holds on new patients."""

from typing import TYPE_CHECKING

from phenocast.lazy import lazy_exports

if TYPE_CHECKING:
    from phenocast.api.model import Model as Model
    from phenocast.api.model import load as load
    from phenocast.api.study import Study as Study
    from phenocast.api.training import train as train
    from phenocast.api.validation import validate as validate
    from phenocast.errors import InputError as InputError

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "api.demo": ["demo"],
        "api.inspection": ["inspect"],
        "api.model": ["Model", "load"],
        "api.study": ["Study"],
        "api.training": ["train"],
        "api.validation": ["validate"],
        "errors": ["InputError"],
    },
)
