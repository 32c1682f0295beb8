import pytest

from support.study import Study


@pytest.fixture
def study(app):
    return Study(app)
