"""The errors for a model that cannot run."""

from acl.core.status import shown_as


class ModelError(ValueError):
    """A model is damaged, passes a limit, or needs something that `acl` does not have.

    Examples:
        >>> try:
        ...     acl.load(b"not a model")
        ... except acl.ModelError:
        ...     print("refused")
        refused
    """

    __module__ = "acl"


@shown_as(ModelError)
class UnreadableModel(ModelError):
    """The bytes cannot be parsed as a model."""


class Unsupported(Exception):
    """One entry for the list of what a model needs and `acl` lacks."""
