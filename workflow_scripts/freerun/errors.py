"""The one exception that users see."""


class UserError(Exception):
    """A fault that the user can put right. Commands print its message and no traceback."""
