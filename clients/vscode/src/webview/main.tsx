import { render } from "preact";
import type { ToSidebar } from "../shared/bridge";
import { App } from "./App";
import { attach, recoverDraft } from "./composer/draft";
import { focusBox, takeFocus } from "./focus";
import { answered, vscode } from "./host";
import { keepChordsOutOfText } from "./keys";
import { drawNow, drawSoon, noteTyping } from "./pacing";
import { link, replaceView, surroundings, undoScope } from "./store";

function receive(message: ToSidebar): void {
  if (message.type === "changes") return drawSoon(message.changes);
  drawNow(); // Nothing overtakes the changes that came before it.
  switch (message.type) {
    case "link":
      link.value = message.link;
      break;
    case "view":
      replaceView(message.view);
      recoverDraft(message.view.draft);
      break;
    case "surroundings":
      surroundings.value = message.surroundings;
      break;
    case "attach":
      attach(message.attachments);
      takeFocus();
      break;
    case "previewUndo":
      undoScope.value = message.scope;
      takeFocus();
      break;
    case "focus":
      takeFocus();
      break;
    case "answer":
      answered(message);
  }
}

window.addEventListener("message", (event: MessageEvent<ToSidebar>) => receive(event.data));
window.addEventListener("focus", () => document.activeElement === document.body && focusBox());
window.addEventListener("keydown", keepChordsOutOfText, { capture: true });
window.addEventListener("input", noteTyping);
render(<App />, document.getElementById("app")!);
vscode.postMessage({ type: "ready" });
