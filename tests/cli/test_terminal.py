"""The interactive client in tmux, against the real server."""

import time

from midcourse.model.scripted.script import Hold, call, say, think
from tests.cli.screen import Screen
from tests.support.commands import waiting_command
from tests.support.product import PATIENCE, Server
from tests.support.replies import acknowledge, bash, edit, plan, user_texts, write


def queued(screen):
    return [line.split(None, 2)[2] for line in screen.text.splitlines() if line.startswith("  queued ")]


def test_steering_the_queue_and_undo(model, workspace, environment):
    (workspace / "my notes.txt").write_text("Attached words.")
    model.reply(
        think("Pondering."),
        say("A **bold** List<int> [red]x[/] &#27; \x1b[2J\n\nStill"),
        streaming := Hold(),
        plan("Write it:active", "Test it:pending"),
        write("a.txt", "one\n"),
        bash(waiting_command()),
    )
    model.reply(heard := Hold(), acknowledge())
    with Screen(workspace, environment, "run", "--permissions", "auto", "Build it.") as screen:
        screen.shows("You can steer", "Pondering.", "A bold List<int> [red]x[/] &#27; \\x1b[2J", "Still")
        streaming.release()
        screen.shows("+one", "│ waiting", "Plan: 0 of 2 done")

        screen.enter("First.")
        screen.paste("Second,\nin two lines: ")
        screen.type("@my\t")
        screen.shows('@"my notes.txt"')
        screen.press("Enter", "Enter")
        screen.shows("[+my notes.txt]")
        screen.holds("")
        screen.press("Escape")
        screen.shows("Attached: my notes.txt")
        assert (queued(screen), screen.input) == (["First."], "Second,")
        screen.press("Enter")
        screen.until(lambda: len(queued(screen)) == 2 and not screen.input and "Attached:" not in screen.text)
        screen.enter("/move 2 1")
        screen.enter("/edit 2")
        screen.shows("[being edited] First.")
        screen.press("BSpace", "!", "Enter")
        screen.until(lambda: queued(screen)[1:] == ["First!"] and not screen.input)
        screen.type("/move 9 1\r")
        screen.shows("Give a number from 1 to 2")
        screen.holds("/move 9 1")
        screen.press("C-u", "Up", "Up")
        screen.holds("First!")
        screen.press("C-e", "C-u")

        screen.press("C-t")
        screen.shows("Paused: Ctrl+T resumes", "In flight:", "[frozen]")
        screen.press("C-t")
        screen.until(lambda: "Standing still" not in screen.text)
        screen.enter("Use tabs.", "M-Enter")
        screen.shows("accepted ✓ → delivered → understood", "Standing still")
        heard.release()
        screen.shows("understood ✓ As you say.")
        screen.press("C-c")
        screen.shows("[stopped]", "Queue paused: The run was interrupted.")
        screen.enter("/remove")
        model.reply(edit("a.txt", "one", "two"))
        screen.enter("/queue resume")
        screen.shows("● Done")
        assert model.requests[-1].text.count("Attached words.") == 1
        assert 'Second,\nin two lines: @"my notes.txt" ' in user_texts(model.requests[-1])

        screen.enter("/retract 1")
        screen.enter("/directives")
        screen.shows("1 retracted Use tabs.")
        screen.enter("/undo s1")
        screen.shows("Cannot undo s1", "Undo s3 too?")
        screen.enter("/yes")
        screen.shows("Undo as shown?")
        assert (workspace / "a.txt").exists()
        screen.enter("/yes")
        screen.shows("Undid s1, s3")
        assert not (workspace / "a.txt").exists()
        screen.enter("/redo")
        screen.enter("/yes")
        screen.shows("Redid")
        assert (workspace / "a.txt").read_text() == "two\n"
        for command, expected in {
            "/timeline": "g1 Build it.",
            "/diff s3": "+++ b/a.txt @@ -1 +1 @@ -one +two",
            "/effort high": "Effort: high",
            "/export": "Saved",
            "/help": "Say that a steer was ignored",
        }.items():
            screen.enter(command)
            screen.shows(expected)
        screen.enter("/output")
        screen.until(lambda: "\nwaiting\n" in screen.text)
        assert "Use tabs." in next(workspace.glob("midcourse-*.md")).read_text()

        screen.until(lambda: stays_asleep(screen.client))
        screen.leave()
        screen.shows("To go on later: midcourse run --session")


def stays_asleep(process):
    before = process.num_ctx_switches()
    time.sleep(1.1)
    return process.num_ctx_switches() == before


def test_trust_approvals_and_a_server_that_dies(midcourse, model, workspace, environment):
    (workspace / ".midcourse.toml").write_text("maxAgents = 99\n")
    model.reply(typing := Hold(), bash("git init one", unsandboxed=True))
    with Screen(workspace, environment, "run", "Touch.", columns=140) as screen:
        screen.shows("set maxAgents to 99", "Do you trust this folder?")
        assert model.requests == []
        screen.enter("/yes")
        assert typing.reached.wait(PATIENCE)

        screen.type("/allow")
        screen.holds("/allow")
        typing.release()
        screen.shows("git init one", "Always allow `git init`")
        screen.press("Enter")
        screen.shows("The question came while you were typing")
        screen.enter("y")
        screen.shows("That was not sent. The answers to this question are /allow, /always, /deny.")
        assert queued(screen) == []
        assert not (workspace / "one").exists()

        model.reply(plan("Ship:active", irreversible=["git push"]), bash("touch two"))
        screen.press("Tab")
        screen.holds("/allow")
        screen.press("Tab")
        screen.holds("/always")
        screen.press("Enter")
        screen.shows("1. git push")
        assert (workspace / "one").exists()
        assert "Always allowed: git init" in midcourse("trust", "--show").stdout
        model.reply(acknowledge(), say("Waiting."), last := Hold())
        screen.enter("/deny Do not push.")
        assert last.reached.wait(PATIENCE)
        assert "Do not push." in user_texts(model.requests[-1])

        screen.enter("Queued before.")
        (server,) = screen.client.children()
        server.kill()
        screen.shows("Starting it again")
        screen.enter("Said while it was down.")
        screen.shows("The session is back", "● Done", "[late steer] Do not push.", "queued 2 Queued before.")
        assert user_texts(model.requests[-1]).count("Said while it was down.") == 1
        assert "trust this folder?" not in screen.text and not (workspace / "two").exists()


async def test_attached_clients_follow_sub_agents_and_keep_to_their_role(model, workspace, environment):
    async with Server(workspace, environment, {"permissions": "auto"}) as server:
        session = await server.open()
        model.reply(bash("sleep 600", background=True), call("delegate", task="Search the docs."))
        model.reply(bash(waiting_command()))
        model.reply(acknowledge())
        await session("start", text="Delegate.")
        await session.printed("waiting")
        agent = session.view["agents"][0]["id"]
        with Screen(workspace, environment, "attach", "--role", "observer") as observer:
            with Screen(workspace, environment, "attach") as owner:
                observer.shows("Delegate.", "[running] Search the docs.", "job s1 sleep 600")
                observer.type("Not mine to say.\r")
                observer.shows("you are attached as observer")
                assert observer.input == "Not mine to say."
                owner.shows("[running] Search the docs.")
                owner.enter(f"/pause {agent}")
                observer.shows("[paused] Search the docs.")
                owner.enter(f"/tell {agent} Look in the tests.")
                observer.shows(f"steer: [agent {agent}] Look in the tests.", "understood ✓")
                owner.enter("/stop s1")
                owner.leave()
            await session.until(lambda view: not view["jobs"])
            assert session.view["status"] == "running"
            await session("close")
            observer.shows("Not sent", "has closed", "exit status 1")


def test_ctrl_c_starts_no_task_and_a_reason_that_was_not_sent_is_kept(model, workspace, environment):
    (workspace / ".midcourse.toml").write_text("maxAgents = 99\n")
    with Screen(workspace, environment, "run", "Touch.") as screen:
        screen.shows("Do you trust this folder?")
        screen.enter("/deny Use the other file.")
        screen.shows("The answers to this question are /yes, /no.")
        screen.holds("Use the other file.")
        screen.press("C-c", "C-c", "C-c")
        screen.shows("Not sent, and kept in the input's history: Touch.", "exit status 0")
    assert model.requests == []


def test_an_undo_preview_hides_no_later_question_and_takes_no_later_step(model, workspace, environment):
    model.reply(write("a.txt"))
    model.reply(looking := Hold(), write("b.txt"), bash("true", unsandboxed=True, irreversible=True))
    with Screen(workspace, environment, "run", "Write.") as screen:
        assert looking.reached.wait(PATIENCE)
        screen.enter("/undo s1 --since")
        screen.shows("Undo as shown?")
        looking.release()
        screen.shows("Allow this once")
        screen.enter("/deny")
        screen.shows("● Done")
        screen.type("/yes\r")
        screen.shows("went on while you looked")
        assert (workspace / "a.txt").exists() and (workspace / "b.txt").exists()
        screen.press("C-u")
        screen.type("/exit\r")
        screen.shows("exit status 0")
