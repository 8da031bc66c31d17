import itertools

import pytest
from click.testing import CliRunner

from collecting import STUDY
from waymask_server.cli import main
from waymask_server.folder import DATABASE_VARIABLE, create_study
from waymask_server.settings import Settings
from waymask_sim.benchmarks._servers import postgres_cluster, postgres_programs


@pytest.fixture(autouse=True)
def no_real_database(monkeypatch):
    monkeypatch.delenv(DATABASE_VARIABLE, raising=False)


@pytest.fixture(scope="session")
def cluster(require):
    programs = postgres_programs()
    require(programs, "PostgreSQL")
    with postgres_cluster(programs) as running:
        yield running


@pytest.fixture(params=["sqlite", "postgres"])
def new_database(request):
    """Makes a `database` setting for each kind of store."""
    return request.getfixturevalue("cluster").new_database if request.param == "postgres" else lambda: None


@pytest.fixture
def new_folder(tmp_path, new_database):
    numbers = itertools.count()
    return lambda study=STUDY, **settings: create_study(
        tmp_path / f"study{next(numbers)}", study, Settings(database=new_database(), **settings)
    )


@pytest.fixture
def folder(new_folder):
    return new_folder()


@pytest.fixture
def store(folder):
    with folder.open_store() as opened:
        yield opened


@pytest.fixture
def sqlite_folder(tmp_path):
    return create_study(tmp_path / "study", STUDY)


@pytest.fixture
def run():
    """Runs `waymask-server`, which must end with `status` and no traceback. Returns its output."""

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return invoke
