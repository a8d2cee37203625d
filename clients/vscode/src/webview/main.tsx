import { render } from "preact";
import type { ToSidebar } from "../shared/bridge";
import { App } from "./App";
import { attach, recoverDraft } from "./composer/draft";
import { focusBox, takeFocus } from "./focus";
import { answered, vscode } from "./host";
import { applyChanges, link, replaceView, surroundings, undoScope } from "./store";

function receive(message: ToSidebar): void {
  switch (message.type) {
    case "link":
      link.value = message.link;
      break;
    case "view":
      replaceView(message.view);
      recoverDraft(message.view.draft);
      break;
    case "changes":
      applyChanges(message.changes);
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
render(<App />, document.getElementById("app")!);
vscode.postMessage({ type: "ready" });
