from tests.server.conftest import model, open_session, shared_server, state_folder, workspace  # noqa: F401
