import networks
import pytest


@pytest.fixture(scope="session", params=networks.ALL, ids=lambda make: make.__name__)
def network(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("network"))


@pytest.fixture(scope="session")
def cnn(tmp_path_factory):
    return networks.residual_cnn(tmp_path_factory.mktemp("cnn"))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.onnx"
