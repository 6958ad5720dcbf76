import pytest

from loadvane.web.courtesy import rest_after


@pytest.mark.parametrize(
    ("seconds", "messages", "rest"), [(0.1, 0, 0), (0.1, 25, 0), (0.01, 8, 0), (0.1, 200, 0.9), (5, 9000, 2)]
)
def test_pages_rest_only_while_the_intake_is_busy(seconds, messages, rest):
    assert rest_after(seconds, messages) == pytest.approx(rest)
