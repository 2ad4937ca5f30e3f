"""How a request is turned down."""

from http import HTTPStatus


class Refusal(Exception):
    """The request changed nothing. The message is for the person at the page."""

    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status
