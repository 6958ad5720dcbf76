"""Structured logs on standard error."""

import logging
import sys
from contextlib import suppress
from typing import Literal

import structlog


class _Logger(structlog.PrintLogger):
    def msg(self, message: str) -> None:
        with suppress(OSError):  # a log on a full disk must not stop the part that is reporting it
            super().msg(message)

    debug = info = warning = error = exception = msg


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
        logger_factory=lambda *_: _Logger(sys.stderr),
    )
    # Libraries' own logs quote URLs, tokens included. Their failures reach us as results or exceptions.
    logging.getLogger().addHandler(logging.NullHandler())
