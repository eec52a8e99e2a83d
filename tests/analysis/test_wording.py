from housecall.analysis.wording import quote


def test_a_long_python_traceback_is_quoted_by_what_was_raised():
    frames = '  File "/app/cart.py", line 7, in total\n    return price(item)\n' * 20
    line = f"request failed\nTraceback (most recent call last):\n{frames}KeyError: 'sku'"
    assert quote(line) == "… KeyError: 'sku'"
