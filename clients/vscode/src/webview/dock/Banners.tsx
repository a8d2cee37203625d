import { computed } from "@preact/signals";
import { MAIN } from "../../shared/mirror";
import { revealed } from "../../shared/text";
import { command, problem } from "../host";
import { Button, Icon, IconButton } from "../parts";
import { Actions, adviceFor } from "../Setup";
import { byId, fields, link, watched } from "../store";
import { AgentControls } from "./Panels";

const untrusted = computed(() => fields.value?.untrusted ?? []);

export function Banners() {
  const agent = byId("agents").get(watched.value);
  const advice = link.value.state === "ready" ? undefined : adviceFor(link.value);
  return (
    <>
      {advice && (
        <div class={`card banner ${link.value.state === "failed" ? "error" : ""}`} role="status">
          <div class="note">
            <Icon name={advice.icon} />
            <div class="plain">{advice.text}</div>
          </div>
          <Actions actions={advice.actions} />
        </div>
      )}
      {untrusted.value.length > 0 && (
        <details class="card banner asks" open>
          <summary>This folder's settings wait for your trust</summary>
          <ul class="plain">
            {untrusted.value.map((wish) => (
              <li key={wish}>{revealed(wish)}</li>
            ))}
          </ul>
          <Actions actions={{ "Trust This Folder…": "trustFolder" }} />
        </details>
      )}
      {agent && (
        <div class="row watching">
          <IconButton icon="arrow-left" label="Back to the main agent" onClick={() => (watched.value = MAIN)} />
          <span class="heading">Agent {agent.id}</span>
          <span class="dim clip grow" title={agent.task}>
            {agent.task}
          </span>
          <AgentControls agent={agent} />
        </div>
      )}
    </>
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
