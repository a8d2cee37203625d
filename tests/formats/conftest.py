from tests.server.conftest import own_server  # noqa: F401
