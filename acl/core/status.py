"""What validation answers."""


class Status:
    """The answer of `validate`: true if `configure` would succeed, else false with a `message`."""

    def __init__(self, message: str = "") -> None:
        self.message = message

    def __bool__(self) -> bool:
        return not self.message

    def __repr__(self) -> str:
        return f"Status({self.message!r})" if self.message else "Status()"
