import networks
import pytest


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", params=networks.ALL, ids=lambda make: make.__name__)
def network(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("network"))


@pytest.fixture(scope="session")
def cnn(tmp_path_factory):
    return networks.residual_cnn(tmp_path_factory.mktemp("cnn"))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.onnx"
