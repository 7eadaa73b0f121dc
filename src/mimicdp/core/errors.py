"""The one exception that is shown to users without a traceback."""


class InputError(Exception):
    """A file or setting cannot be used. The message names it, the cause and the fix."""
