from .conclusion import Verdict as Verdict
from .conclusion import verdict as verdict
from .content import ReportContent as ReportContent
from .page import notebook_summary as notebook_summary
from .page import write_report as write_report
