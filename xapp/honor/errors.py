"""The one error that users see."""

import os


class InputError(Exception):
    """Something that the user gave is wrong. The message names the file or option and the cause.

    The command line prints it without a traceback and exits with 2.
    """


def cannot_listen(what: str, host: str, port: int, error: OSError) -> InputError:
    cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
    return InputError(f"cannot listen on the {what} port {port} of {host}: {cause}")
