"""The failures that a person is meant to read."""


class Refused(Exception):
    """Something was not done. The message gives the cause and the next step, and is shown without a traceback."""


def first_cause(error: BaseException) -> BaseException:
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
