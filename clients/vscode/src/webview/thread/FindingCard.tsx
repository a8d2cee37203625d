import { useState } from "preact/hooks";
import { MAIN } from "../../shared/mirror";
import type { Finding } from "../../shared/wire";
import { request } from "../host";
import { Button, Icon, InlineEditor } from "../parts";

const OUTCOMES = {
  sent: "Sent to the agent as feedback.",
  accepted: "You accepted it.",
  dismissed: "You dismissed it.",
};

export function FindingCard({ finding }: { finding: Finding }) {
  const [editing, setEditing] = useState(false);
  const { id: findingId, state, steps } = finding;
  const answer = (accept: boolean, text?: string) => request("finding/answer", { findingId, accept, text });
  return (
    <section class={`card finding ${state === "flagged" ? "asks" : ""}`} aria-label="Supervisor finding">
      <div class="row">
        <Icon name="eye" />
        <span class="heading grow">Supervisor{finding.agentId !== MAIN && ` on agent ${finding.agentId}`}</span>
        <span class="mark">{finding.severity}</span>
      </div>
      {editing && state === "flagged" ? (
        <InlineEditor
          label="Your steer"
          text={finding.text}
          action="Send as Steer"
          onSave={(text) => answer(true, text)}
          onCancel={() => setEditing(false)}
        />
      ) : (
        <>
          <div class="plain">{finding.text}</div>
          <div class="dim small">
            {steps.some((step) => !finding.text.includes(step)) && `Seen in ${steps.join(", ")}. `}
            {state !== "flagged" && OUTCOMES[state]}
          </div>
          {state === "flagged" && (
            <div class="buttons">
              <Button label="Accept" look="primary" title="Send it as your own steer" onClick={() => answer(true)} />
              <Button label="Edit" onClick={() => setEditing(true)} />
              <Button label="Dismiss" onClick={() => answer(false)} />
            </div>
          )}
        </>
      )}
    </section>
  );
}
