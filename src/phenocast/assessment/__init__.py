"""Every number that is reported about held-out predictions. Nothing here fits a model."""

from phenocast.assessment.result import Assessment, assess

__all__ = ["Assessment", "assess"]
