"""How the mock's checks turn a request down."""


class RefusedError(Exception):
    """The request gets a 400 with this message."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise RefusedError(problem)
