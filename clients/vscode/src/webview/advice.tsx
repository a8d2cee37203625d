/** What is wrong, and the buttons that lead out of it. */
import { computed } from "@preact/signals";
import type { Link } from "../shared/bridge";
import { revealed } from "../shared/text";
import { command, problem } from "./host";
import { Button, Icon, IconButton } from "./parts";
import { fields, link } from "./store";

interface Advice {
  icon: string;
  text: string;
  /** Commands by their labels. */
  actions?: Record<string, string>;
}

function adviceFor(link: Link): Advice {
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
        "into an environment of its own. That needs uv or Python 3.11 or later, and downloads its libraries.";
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

function Actions({ actions = {} }: Pick<Advice, "actions">) {
  return (
    <div class="buttons">
      {Object.entries(actions).map(([label, name], index) => (
        <Button key={label} label={label} look={index ? "secondary" : "primary"} onClick={() => command(name)} />
      ))}
    </div>
  );
}

/** The whole page, until there is a session to show. */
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

/** The same advice above a session whose server has gone. */
export function LinkBanner() {
  if (link.value.state === "ready") return null;
  const { icon, text, actions } = adviceFor(link.value);
  return (
    <div class={`card banner ${link.value.state === "failed" ? "error" : ""}`} role="status">
      <div class="note">
        <Icon name={icon} />
        <div class="plain">{text}</div>
      </div>
      <Actions actions={actions} />
    </div>
  );
}

const untrusted = computed(() => fields.value?.untrusted ?? []);

export function TrustBanner() {
  if (!untrusted.value.length) return null;
  return (
    <details class="card banner asks" open>
      <summary>This folder's settings wait for your trust</summary>
      <ul class="plain">
        {untrusted.value.map((wish) => (
          <li key={wish}>{revealed(wish)}</li>
        ))}
      </ul>
      <Actions actions={{ "Trust This Folder…": "trustFolder" }} />
    </details>
  );
}

export function Problem() {
  if (problem.value === null) return null;
  return (
    <div class="card banner error" role="alert">
      <div class="note">
        <div class="plain grow">{problem.value}</div>
        <IconButton icon="close" label="Dismiss error" onClick={() => (problem.value = null)} />
      </div>
      <Remedies message={problem.value} />
    </div>
  );
}

export function Remedies({ message }: { message: string }) {
  return (
    <div class="buttons">
      {/API.key/i.test(message) && <Button look="primary" label="Set API Key" onClick={() => command("setApiKey")} />}
      <Button label="Show Logs" onClick={() => command("showLogs")} />
    </div>
  );
}
