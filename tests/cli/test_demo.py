import re
import shutil

from tests.cli.screen import Screen

RIGHT = "34 of 34 open orders ship express, and 7 of 7 cancelled orders are untouched"


def test_the_tour_steers_by_itself_with_no_sandbox_and_none_of_the_users_settings(midcourse, model, tmp_path):
    (tools := tmp_path / "bin").mkdir()
    for name in ("git", "bash", "sh", "sed", "grep", "sleep"):
        (tools / name).symlink_to(shutil.which(name))
    shown = midcourse("demo", PATH=tools, MIDCOURSE_PROVIDER="bedrock", MIDCOURSE_MAX_STEPS=1).stdout
    for stage in (r"\[frozen\]", r" \d+ of 41 ", "Undid s2", "understood ✓"):  # One update may hold them in any order.
        assert re.search(rf"scripted.*{stage}.*{RIGHT}", shown, re.DOTALL)
    assert model.requests == []
    assert not (tmp_path / "home" / "state").exists()


def test_the_guided_tour_ends_right_even_if_the_user_interrupts_and_speaks_later(workspace, environment):
    with Screen(workspace, environment, "demo") as screen:
        screen.shows("It is changing cancelled orders too!", "Not the cancelled orders!")
        screen.press("C-c")
        screen.shows("of 7 cancelled orders are untouched", "Tell it to spare")
        assert RIGHT not in " ".join(screen.text.split())
        screen.press("Enter")
        screen.shows("Undid s2", RIGHT)
        screen.leave()
