"""Every number that is reported about held-out predictions. Nothing here fits a model."""

from phenocast.evaluation.assessment.result import Assessment, assess

__all__ = ["Assessment", "assess"]
