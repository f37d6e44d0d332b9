import pytest

from tests.helpers import postgres

PARCELS = """
DROP TABLE IF EXISTS parcels CASCADE;
CREATE TABLE parcels (id int PRIMARY KEY, land_use text,
    tax numeric(10, 2), geom geometry(Polygon, 3301));
INSERT INTO parcels SELECT n, (ARRAY['farm', 'forest'])[n % 2 + 1], n / 4.0,
    ST_MakeEnvelope(570000 + n * 100, 6440000, 570030 + n * 100 + n % 6 * 10, 6440050, 3301)
FROM generate_series(30, 1, -1) AS n;
ANALYZE parcels"""


@pytest.fixture(scope="session")
def _postgis():
    with postgres.server(postgis=True) as server:
        yield server


@pytest.fixture
def database(_postgis, monkeypatch):
    """Thirty synthetic parcels, behind the variable CADASTRE."""
    _postgis.sql(PARCELS)
    monkeypatch.setenv("CADASTRE", _postgis.url)
    return _postgis


@pytest.fixture
def linked(project, database):
    at = "sources.parcels"
    return project.set(
        {f"{at}.warehouse.backend": "postgis", f"{at}.access.connection": "env:CADASTRE"}
    )
