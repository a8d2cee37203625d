/** The user's own words in the thread: tasks and steers. */
import { MAIN } from "../../shared/mirror";
import type { Directive, Entry } from "../../shared/wire";
import { request } from "../host";
import { Icon, IconButton } from "../parts";

const STAGES = ["accepted", "delivered", "understood"] as const;
const MEANINGS = {
  accepted: "It is on disk, and nothing new takes effect until the agent has read it.",
  delivered: "The model has answered a request that held it.",
  understood: "The agent has acknowledged it.",
};

export function Task({ entry }: { entry: Entry }) {
  return (
    <div class="bubble task">
      <Words entry={entry} />
    </div>
  );
}

export function Steer({ entry, directive }: { entry: Entry; directive: Directive | undefined }) {
  const reached = STAGES.findIndex((stage) => stage === entry.state);
  const retracted = directive?.state === "retracted";
  return (
    <div class={`bubble steer reveals ${retracted ? "retracted" : ""}`} data-state={entry.state}>
      <div class="row">
        <Icon name="milestone" />
        <span class="heading grow">{entry.agentId === MAIN ? "Steer" : `Steer for agent ${entry.agentId}`}</span>
        {retracted && <span class="mark">retracted</span>}
        {entry.state === "queued" && <span class="mark">queued</span>}
        {directive && !retracted && <DirectiveActions id={entry.id} />}
      </div>
      <Words entry={entry} />
      {reached >= 0 && (
        <div class="stages small" role="status" aria-label={`Steer ${entry.state}`}>
          {STAGES.map((stage, index) => (
            <span key={stage} class={index <= reached ? "reached" : "dim"} title={MEANINGS[stage]}>
              <Icon name={index <= reached ? "check" : "circle-small"} />
              {stage}
            </span>
          ))}
        </div>
      )}
      {entry.readBack && <div class="read-back plain">{entry.readBack}</div>}
    </div>
  );
}

export function DirectiveActions({ id: messageId }: { id: string }) {
  return (
    <span class="actions">
      <IconButton
        icon="report"
        label="Mark as ignored and repeat"
        onClick={() => request("directive/ignored", { messageId })}
      />
      <IconButton icon="close" label="Retract" onClick={() => request("directive/retract", { messageId })} />
    </span>
  );
}

function Words({ entry }: { entry: Entry }) {
  return (
    <>
      <div class="plain words">{entry.text}</div>
      {entry.attachments.length > 0 && (
        <div class="chips">
          {entry.attachments.map((name, index) => (
            <span key={index} class="chip" title={name}>
              <Icon name="attach" />
              <span class="clip">{name}</span>
            </span>
          ))}
        </div>
      )}
      {entry.note && <div class="dim small">{entry.note}</div>}
    </>
  );
}
