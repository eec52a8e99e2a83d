import logging

from housecall.workflows.engine import Sparingly


def test_a_repeated_warning_passes_once_a_minute_and_an_error_always():
    sparingly = Sparingly()

    def passes(second, level=logging.WARNING, line=1):
        return sparingly.filter(logging.makeLogRecord({"created": second, "levelno": level, "lineno": line}))

    assert [passes(0), passes(1), passes(2, line=2), passes(3, logging.ERROR), passes(60)] == [1, 0, 1, 1, 1]


def test_a_warning_keeps_its_cause_and_loses_its_traceback():
    trace = 'Traceback (most recent call last):\n  File "x.py"\npsycopg.OperationalError: it is gone\n(Background: x)'
    record = logging.makeLogRecord({"msg": f"Exception polling schedules: {trace}", "levelno": logging.WARNING})
    assert Sparingly().filter(record)
    assert record.getMessage() == "Exception polling schedules: psycopg.OperationalError: it is gone"
