import random

from replies import acknowledge, start_and_hold

from midcourse.model.scripted.script import Hold


def open_queue(editor, model, *texts):
    hold = start_and_hold(editor, model)
    for text in texts:
        editor.run(f"queue {text}")
    editor.settle()
    editor.run("queue")
    return hold


def is_held(view):
    return any(item["held"] for item in view["queue"])


def tasks(editor):
    return [entry["text"] for entry in editor.view["thread"] if entry["kind"] == "task"][1:]


def test_writing_the_buffer_reorders_edits_deletes_and_adds(editor, model):
    open_queue(editor, model, "one", "two", "three")
    first, _, third = (item["id"] for item in editor.view["queue"])
    editor.type("jddddggPA, changed<CR>  and more<Esc>Gonew<Esc>:w<CR>")
    editor.settle()
    assert editor.queued() == ["three, changed\nand more", "one", "new"]
    assert [item["id"] for item in editor.view["queue"]][:2] == [third, first]
    assert not is_held(editor.view)
    assert not editor.get("vim.bo.modified")


def test_the_queue_waits_while_it_is_edited_and_keeps_what_arrives(editor, model):
    hold = open_queue(editor, model, "one", "two", "three")
    editor.type("ddddp")
    editor.until_view(is_held)
    hold.release()
    editor.run("queue meanwhile")
    editor.finish()
    assert editor.queued() == ["one", "two", "three", "meanwhile"]
    assert "Arrived meanwhile, and kept: meanwhile" in editor.screen()
    editor.type(":wq<CR>")
    editor.until_view(lambda view: not view["queue"] and view["status"] == "idle")
    assert tasks(editor) == ["three", "two", "meanwhile"]


def test_dropping_the_edit_lets_the_queue_go(editor, model):
    open_queue(editor, model, "one")
    for leave in ("u", ":e!<CR>", ":q!<CR>"):
        editor.type("A changed<Esc>")
        editor.until_view(is_held)
        editor.type(leave)
        editor.until_view(lambda view: not is_held(view))
    assert editor.queued() == ["one"]


def test_a_refused_write_keeps_the_text_and_the_hold_and_adds_nothing_twice(editor, model):
    open_queue(editor, model, "one")
    editor.lua("vim.api.nvim_buf_set_lines(0, 1, 1, true, { 'new', ('x'):rep(1100000) })")
    editor.command("write")
    editor.notices("not fully written")
    editor.settle()
    assert editor.get("vim.bo.modified")
    assert is_held(editor.view)
    editor.command("3delete | write")
    editor.settle()
    assert editor.queued() == ["one", "new"]
    assert not is_held(editor.view)


def test_send_now_steers_and_pop_opens_the_prompt(editor, model):
    open_queue(editor, model, "one", "two", "three")
    model.reply(acknowledge(), again := Hold())
    editor.type("jgs")
    editor.reach(again)
    assert {"type": "text", "text": "two"} in model.requests[1].tail
    editor.type("gp")
    editor.shows("three", "prompt")
    assert editor.queued() == ["one"]
    editor.type(" again<CR>")
    editor.until(lambda: editor.queued() == ["one", "three again"])


def test_an_interrupt_pauses_the_queue_and_resume_runs_it(editor, model):
    open_queue(editor, model, "one")
    editor.run("interrupt")
    editor.shows("Queue [paused]")
    editor.run("resume")
    editor.until(lambda: tasks(editor) == ["one"])


def test_any_edit_gives_the_written_queue_and_leaves_other_items_untouched(editor, model):
    open_queue(editor, model)
    editor.lua("require('midcourse.session').request('queue', { text = ... })", "  odd\n\n\t[q1] item  \n")
    editor.settle()
    odd, dice = editor.queued()[0], random.Random(7)
    for turn in range(12):
        blocks, lines = [], editor.lines()
        for line in lines:
            blocks.append([line]) if line.startswith("[") else blocks[-1].append(line)
        pairs = [each for each in zip(blocks, editor.queued(), strict=True) if each[1] == odd or dice.random() < 0.7]
        pairs = [([b[0] + "+"], t + "+") if t != odd and dice.random() < 0.4 else (b, t) for b, t in pairs]
        pairs += [([f"new {turn}.{n}"], f"new {turn}.{n}") for n in range(dice.randrange(3))]
        dice.shuffle(pairs)
        editor.lua("vim.api.nvim_buf_set_lines(0, 0, -1, true, ...)", [line for block, _ in pairs for line in block])
        editor.command("write")
        editor.settle()
        assert editor.queued() == [text for _, text in pairs]
        assert not is_held(editor.view)
