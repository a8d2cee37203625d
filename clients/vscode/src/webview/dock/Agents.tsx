/** Sub-agents: their list, and the bar above the thread of the one that is watched. */
import { MAIN } from "../../shared/mirror";
import type { SubAgent } from "../../shared/wire";
import { focusBox } from "../focus";
import { request } from "../host";
import { Icon, IconButton, Panel } from "../parts";
import { byId, isActive, isWorking, list, watched } from "../store";

const AGENT_ICONS = {
  running: "loading~spin",
  paused: "debug-pause",
  done: "pass",
  interrupted: "circle-slash",
  failed: "error",
};

export function Agents() {
  const agents = list("agents").toSorted((a, b) => Number(isWorking(b)) - Number(isWorking(a)));
  if (!agents.length) return null;
  const working = agents.filter(isWorking).length;
  const watch = (id: string) => {
    watched.value = watched.value === id ? MAIN : id;
    focusBox();
  };
  return (
    <Panel
      key={working > 0}
      title="Agents"
      summary={`${working} of ${agents.length} working`}
      startsOpen={working > 0 && isActive.value}
    >
      <ul>
        {agents.map((agent) => (
          <li key={agent.id} class="row">
            <button
              type="button"
              class="toggle"
              aria-pressed={watched.value === agent.id}
              title={`Watch and steer it (${agent.status})\n${agent.task}${agent.worktree ? `\nWorktree: ${agent.worktree}` : ""}`}
              onClick={() => watch(agent.id)}
            >
              <Icon name={AGENT_ICONS[agent.status]} />
              <span>Agent {agent.id}</span>
              <span class="clip dim">{agent.task}</span>
            </button>
            <AgentControls agent={agent} />
          </li>
        ))}
      </ul>
    </Panel>
  );
}

export function Watching() {
  const agent = byId("agents").get(watched.value);
  if (!agent) return null;
  return (
    <div class="row watching">
      <IconButton icon="arrow-left" label="Back to the main agent" onClick={() => (watched.value = MAIN)} />
      <span class="heading">Agent {agent.id}</span>
      <span class="dim clip grow" title={agent.task}>
        {agent.task}
      </span>
      <AgentControls agent={agent} />
    </div>
  );
}

function AgentControls({ agent }: { agent: SubAgent }) {
  const agentId = agent.id;
  if (!isWorking(agent)) return <span class="mark">{agent.status}</span>;
  return (
    <>
      {agent.status === "paused" ? (
        <IconButton
          icon="debug-continue"
          label={`Resume agent ${agentId}`}
          onClick={() => request("resume", { agentId })}
        />
      ) : (
        <IconButton icon="debug-pause" label={`Pause agent ${agentId}`} onClick={() => request("pause", { agentId })} />
      )}
      <IconButton icon="debug-stop" label={`Stop agent ${agentId}`} onClick={() => request("interrupt", { agentId })} />
    </>
  );
}
