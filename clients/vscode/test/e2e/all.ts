/** All end-to-end tests share one editor. Those of the set-up come last, as they change its server and its window. */
import { after, before } from "node:test";
import { editor, user } from "./fixture";
import "./steering";
import "./queue";
import "./attachments";
import "./buffers";
import "./undo";
import "./approvals";
import "./agents";
import "./thread";
import "./sessions";
import "./recovery";
import "./setup";

before(async () => {
  // With no sandbox to rely on, commands run unasked only in `auto`.
  await editor.start({ "midcourse.permissions": "auto" }, { "security.workspace.trust.enabled": true });
  await user.openWindow();
  await user.trustWorkspace();
});
after(() => editor.stop());
