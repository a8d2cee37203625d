/** What the sidebar says while there is no server to talk to. */
import type { Link } from "../shared/bridge";
import { command } from "./host";
import { Button, Icon } from "./parts";
import { link } from "./store";

interface Advice {
  icon: string;
  text: string;
  /** Commands by their labels. */
  actions?: Record<string, string>;
}

export function adviceFor(link: Link): Advice {
  switch (link.state) {
    case "untrusted": {
      const text = "Midcourse edits files and runs commands, so it starts only in a workspace that you trust.";
      return { icon: "shield", text, actions: { "Manage Workspace Trust": "manageTrust" } };
    }
    case "noFolder":
      return { icon: "folder", text: "Midcourse works in a folder.", actions: { "Open Folder": "openFolder" } };
    case "missing": {
      const text =
        "The midcourse command is not on PATH. This extension comes with a copy, which can be installed " +
        "into an environment of its own. That needs Python 3.11 or uv, and downloads its libraries.";
      return { icon: "package", text, actions: { "Install Server": "installServer", "Set a Path": "openSettings" } };
    }
    case "failed": {
      const actions = { "Try Again": "restart", "Show Logs": "showLogs", Settings: "openSettings" };
      return { icon: "error", text: link.message, actions };
    }
    case "installing":
      return { icon: "loading~spin", text: "Installing the server…", actions: { "Show Logs": "showLogs" } };
    case "restarting":
      return { icon: "loading~spin", text: "The server stopped. Restarting it, with your queue and draft…" };
    default:
      return { icon: "loading~spin", text: "Starting Midcourse…" };
  }
}

export function Actions({ actions = {} }: Pick<Advice, "actions">) {
  return (
    <div class="buttons">
      {Object.entries(actions).map(([label, name], index) => (
        <Button key={label} label={label} look={index ? "secondary" : "primary"} onClick={() => command(name)} />
      ))}
    </div>
  );
}

export function Setup() {
  const { icon, text, actions } = adviceFor(link.value);
  return (
    <div class="welcome" role="status">
      <Icon name={icon} />
      <p>{text}</p>
      <Actions actions={actions} />
    </div>
  );
}
