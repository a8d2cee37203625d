/** The supervisor's flags, the plan, sub-agents, jobs and directives. Each shows only while it has something to say. */
import { MAIN } from "../../shared/mirror";
import { nodeIcon } from "../../shared/text";
import type { Node, SubAgent } from "../../shared/wire";
import { focusBox } from "../focus";
import { command, request } from "../host";
import { Icon, IconButton, Panel } from "../parts";
import { isActive, list, undoScope, watched } from "../store";
import { FindingCard } from "../thread/FindingCard";
import { DirectiveActions } from "../thread/Spoken";

const AGENT_ICONS = {
  running: "loading~spin",
  paused: "debug-pause",
  done: "pass",
  interrupted: "circle-slash",
  failed: "error",
};

/** A flag stays here until it is answered: in the thread, the run would carry it out of sight. */
export function Flags() {
  const flagged = list("findings").filter((finding) => finding.state === "flagged");
  return (
    <>
      {flagged.map((finding) => (
        <FindingCard key={finding.id} finding={finding} />
      ))}
    </>
  );
}

export function Plan() {
  const nodes = list("plan");
  const under = (parent?: Node): Node[] =>
    nodes.filter((node) => node.parentId === parent?.id).flatMap((node) => [node, ...under(node)]);
  const goal = nodes.findLast((node) => node.kind === "goal");
  const parts = under(goal);
  const subtasks = parts.filter((node) => node.kind === "subtask");
  if (!subtasks.length) return null;
  const done = subtasks.filter((node) => node.state === "done" && !node.undone).length;
  const current = subtasks.find((node) => node.state === "active");
  return (
    <Panel title="Plan" summary={`${done} of ${subtasks.length}${current ? ` · ${current.title}` : ""}`}>
      <ul>
        {parts.map((node) => (
          <li
            key={node.id}
            class={`row reveals ${node.parentId === goal?.id ? "" : "nested"} ${node.undone ? "undone" : ""}`}
          >
            <Icon name={nodeIcon(node)} />
            <span class="clip grow title" title={`${node.title} (${node.undone ? "undone" : node.state})`}>
              {node.title}
            </span>
            {node.state !== "pending" && !node.undone && (
              <span class="actions">
                <IconButton icon="diff" label="Show changes" onClick={() => command("showChanges", { id: node.id })} />
                <IconButton
                  icon="discard"
                  label={`Undo this ${node.kind}`}
                  onClick={() => (undoScope.value = { target: node.id })}
                />
              </span>
            )}
          </li>
        ))}
      </ul>
    </Panel>
  );
}

export function isWorking(agent: SubAgent | undefined): boolean {
  return agent?.status === "running" || agent?.status === "paused";
}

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

export function AgentControls({ agent }: { agent: SubAgent }) {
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

export function Jobs() {
  const jobs = list("jobs");
  if (!jobs.length) return null;
  return (
    <Panel title="Jobs" summary={`${jobs.length} in the background`} startsOpen>
      <ul>
        {jobs.map(({ id, command: line }) => (
          <li key={id} class="row">
            <Icon name="server-process" />
            <span class="clip grow mono" title={line}>
              {line}
            </span>
            <IconButton icon="output" label="Show output" onClick={() => command("showOutput", { id })} />
            <IconButton icon="debug-stop" label="Stop job" onClick={() => request("command/stop", { stepId: id })} />
          </li>
        ))}
      </ul>
    </Panel>
  );
}

export function Directives() {
  const directives = list("directives").filter((each) => each.state === "active");
  if (!directives.length) return null;
  return (
    <Panel title="Directives" summary={`${directives.length} in force`}>
      <ul>
        {directives.map(({ id, text }) => (
          <li key={id} class="row">
            <Icon name="pin" />
            <span class="clip grow" title={text}>
              {text}
            </span>
            <DirectiveActions id={id} />
          </li>
        ))}
      </ul>
    </Panel>
  );
}
