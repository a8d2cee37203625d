import { nodeIcon } from "../../shared/text";
import type { Node } from "../../shared/wire";
import { command } from "../host";
import { Icon, IconButton, Panel } from "../parts";
import { list, undoScope } from "../store";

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
