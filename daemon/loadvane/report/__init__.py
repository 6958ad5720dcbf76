"""Charts, and the report: one HTML file that needs no network."""

from loadvane.report.page import write_report

__all__ = ["write_report"]
