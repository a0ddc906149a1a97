"""Settings for all of the Python tests."""

import signal


def pytest_sessionstart():
    # A shell's background job ignores Ctrl-C, and the tests that send it would then never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
