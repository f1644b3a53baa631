import pytest
from browser import screen_in


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def screen(request, program, tmp_path_factory):
    with screen_in(request.param, program, tmp_path_factory.mktemp("downloads")) as screen:
        yield screen
