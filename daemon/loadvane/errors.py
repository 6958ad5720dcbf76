"""The errors that a user is meant to read. Any other exception is a bug."""


class LoadvaneError(Exception):
    """Its message names the cause and the place, and is shown without a traceback."""


class SettingsError(LoadvaneError):
    """The settings file, or an option that stands in for it, is wrong."""


class StateError(LoadvaneError):
    """The state folder cannot be used."""


class ActionError(LoadvaneError):
    """Something that a user asked for cannot be done."""
