import pytest


@pytest.fixture
def bundle(world):
    world.calm("web")
    world.series("price", "latency_ms", 20, 900)
    return world.write()
