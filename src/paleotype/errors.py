"""Mistakes that a user can mend. The command line prints them as one line, with no traceback."""


class PaleotypeError(Exception):
    """The message names the cause and the remedy."""


class UnreadableImageError(PaleotypeError):
    """A file that cannot be decoded whole. The message gives the cause, not the path."""
