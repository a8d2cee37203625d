import assert from "node:assert/strict";
import { test } from "node:test";
import { attachmentLabel, inert, revealed } from "../../src/shared/text";
import { diffLines } from "../../src/webview/thread/diffLines";
import { markdownBlocks } from "../../src/webview/thread/markdownBlocks";

const html = (text: string) =>
  markdownBlocks(text)
    .map((block) => ("html" in block ? block.html : ""))
    .join("");

test("HTML, images and links with other schemes stay text", () => {
  const text =
    "<script>1</script> ![a](http://127.0.0.1/a.png) [b](command:c) [d](javascript:e) [f](file:///g) setup.py";
  assert.deepEqual(html(text).match(/<[^>]*>/g), ["<p>", "</p>"]);
  assert.match(html("[docs](https://example.com/a)"), /<a href="https:\/\/example.com\/a">docs<\/a>/);
});

test("a path becomes a link to its file, and other code does not", () => {
  const files = (text: string) => [...html(text).matchAll(/href="#file=([^"]*)"/g)].map((match) => match[1]);
  assert.deepEqual(files("`a/é.py` `b.py:12-14` [c](c.py#L3)"), ["a/é.py", "b.py:12-14", "c.py#L3"]);
  assert.deepEqual(files('`os.path` `and/or` `127.0.0.1:80` `a/"b.py` [c](//example.com/d.py) [e](#f)'), []);
});

test("streaming changes only the last block, even inside an open fence", () => {
  const [earlier, later] = ["# A\n\n- b\n  - c\n\n```py\nx", "# A\n\n- b\n  - c\n\n```py\nx = 1\n"].map(markdownBlocks);
  assert.deepEqual(earlier?.slice(0, 2), later?.slice(0, 2));
  assert.deepEqual(later?.slice(2), [{ code: "x = 1", language: "py" }]);
});

test("text for a notification or a label holds no link and no icon", () => {
  assert.doesNotMatch(inert("[Click](command:workbench.action.quit) $(trash)"), /\]\(|\$\(/);
});

test("characters that could hide part of a command are spelled out, and accents are not", () => {
  assert.equal(revealed("ls\r\u202erm é\n\tb"), "ls\\u{d}\\u{202e}rm é\n\tb");
});

test("an attachment is named by its file and lines", () => {
  assert.equal(attachmentLabel({ kind: "selection", path: "/a/b.py", startLine: 2, endLine: 4 }), "b.py:2-4");
  assert.equal(attachmentLabel({ kind: "selection", path: "b.py", startLine: 2, endLine: 2 }), "b.py:2");
  assert.equal(attachmentLabel({ kind: "image", name: "shot.png" }), "shot.png");
});

test("a diff keeps every change, and gives the line of each place that it jumps to", () => {
  const diff = "--- a/x\n+++ b/x\n@@ -10,7 +10,7 @@\n a\n b\n-c\n+C\n d\n e\n f\n--- g\n+++ G\n";
  const expected = ["line 11", " b", "-c", "+C", " d", "line 15", " f", "--- g", "+++ G"];
  assert.deepEqual(
    diffLines(diff).map((line) => line.text),
    expected,
  );
});
