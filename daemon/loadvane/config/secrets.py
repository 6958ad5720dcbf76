"""A secret that is given either in the settings or in a file of its own."""

from pathlib import Path

from pydantic import SecretStr

from loadvane.errors import SettingsError


def read_secret(given: SecretStr | None, path: Path | None) -> str:
    """Empty if there is none. Call it on use, so that commands that need no secret need no right to it."""
    if path is None:
        return "" if given is None else given.get_secret_value()
    try:
        return path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeDecodeError) as error:
        reason = getattr(error, "strerror", "it is not UTF-8 text")
        raise SettingsError(f"Cannot read the secret in {path}: {reason}.") from None
