"""Structured logs on standard error."""

import logging
import sys
from typing import Literal

import structlog


def configure_logs(level: str = "info", style: Literal["text", "json"] = "text") -> None:
    renderer: structlog.typing.Processor = (
        structlog.processors.JSONRenderer()
        if style == "json"
        else structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty())
    )
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="%Y-%m-%dT%H:%M:%SZ"),
            # Plain tracebacks: the rich ones print local variables, and so secrets.
            structlog.processors.format_exc_info,
            renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )
    # Libraries' own logs quote URLs, tokens included. Their failures reach us as results or exceptions.
    logging.getLogger().addHandler(logging.NullHandler())
