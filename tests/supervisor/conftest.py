from tests.server.conftest import open_session, shared_server, state_folder, workspace  # noqa: F401
