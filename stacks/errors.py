"""The one exception that a user is meant to see."""


class StackError(Exception):
    """A step went wrong. The message says which, and where its log is."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise StackError(problem)
