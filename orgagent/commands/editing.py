"""The flags of `report`."""

from orgagent.commands.shared.report_flags import ReportRequest

__all__ = ["ReportRequest"]
