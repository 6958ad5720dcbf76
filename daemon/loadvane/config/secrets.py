"""A password, token or secret URL: given as text, or found in a file or in the environment."""

import os
from pathlib import Path
from typing import Self

from pydantic import (
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    SecretStr,
    ValidationInfo,
    model_validator,
)

from loadvane.config.section import FilePath, Section, settings_folder
from loadvane.errors import SettingsError


class Secret(Section):
    """Its text is no field, so that no dump or printout of the settings holds it."""

    file: FilePath | None = Field(None, description="A file that holds it.")
    env: str | None = Field(None, pattern=r"^\w+$", description="An environment variable that holds it.")
    _text: SecretStr | None = PrivateAttr(None)
    _credential: str | None = PrivateAttr(None)

    @property
    def is_inline(self) -> bool:
        return self._text is not None

    @property
    def origin(self) -> str:
        """Where it is kept, for a message."""
        return str(self.file or (f"the environment variable {self.env}" if self.env else "the settings"))

    def read(self) -> str:
        """Call it on use, so that commands that need no secret need no right to it."""
        if self._text is not None:
            return self._text.get_secret_value()
        text = self._read_file(self.file) if self.file else os.environ.get(self.env or "")
        if not text:
            raise SettingsError(f"Cannot read the secret in {self.origin}: it is empty or not set.")
        return text

    def _read_file(self, path: Path) -> str:
        credentials = os.environ.get("CREDENTIALS_DIRECTORY")
        try:
            if credentials and self._credential and Path(credentials, self._credential).exists():
                path = Path(credentials, self._credential)
            return path.read_text(encoding="utf-8-sig").rstrip("\r\n")
        except (OSError, UnicodeDecodeError) as error:
            reason = getattr(error, "strerror", "it is not UTF-8 text")
            raise SettingsError(f"Cannot read the secret in {path}: {reason}.") from None

    @model_validator(mode="wrap")
    @classmethod
    def _has_one_source(
        cls, given: object, build: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        if isinstance(given, cls):
            return given
        if isinstance(given, str):
            secret = build({})
            secret._text = SecretStr(given)
            return secret
        if not (isinstance(given, dict) and len(given) == 1):
            raise ValueError('should be text in quotes, { file = "PATH" } or { env = "NAME" }')
        secret, folder = build(given), settings_folder(info)
        if secret.file and secret.file.is_relative_to(folder):
            # As systemd's LoadCredential names the files of a folder: secrets/mqtt is secrets_mqtt.
            secret._credential = "_".join(secret.file.relative_to(folder).parts)
        return secret
