from tests.server.conftest import model, own_server  # noqa: F401
