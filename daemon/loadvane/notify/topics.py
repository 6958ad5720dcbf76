"""The topics that loadvane publishes on."""

from urllib.parse import quote


def topic(prefix: str, *levels: str) -> str:
    """Each name stays one level, and is no wildcard: such characters are percent-encoded."""
    escaped = (
        "".join(quote(c, safe="") if c in "/+#%" or not c.isprintable() else c for c in level)
        for level in levels
    )
    return "/".join([prefix, *escaped])
