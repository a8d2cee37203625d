import { useState } from "preact/hooks";
import type { Params } from "../../shared/bridge";
import { MAIN } from "../../shared/mirror";
import { revealed } from "../../shared/text";
import type { Approval } from "../../shared/wire";
import { focusBox } from "../focus";
import { request } from "../host";
import { Button, Icon, InlineEditor } from "../parts";
import { list } from "../store";
import { Diff } from "../thread/Diff";

/** One question at a time. It never takes the focus: a key meant for the box must not answer it. */
export function Approvals() {
  const [first, ...others] = list("approvals");
  return first ? <Question key={first.id} approval={first} waiting={others.length} /> : null;
}

function Question({ approval, waiting }: { approval: Approval; waiting: number }) {
  const [explaining, setExplaining] = useState(false);
  const { kind, prefix, items, agentId } = approval;
  const isFinal = kind === "irreversible" || kind === "plan";

  async function answer(params: Omit<Params<"answer">, "approvalId">): Promise<void> {
    if (await request("answer", { approvalId: approval.id, ...params })) focusBox();
  }

  return (
    <section class="card banner asks" aria-label="Approval">
      <div class="note" role="alert">
        <Icon name={isFinal ? "warning" : "shield"} />
        <strong class="plain grow">{revealed(approval.title)}</strong>
        {agentId !== MAIN && <span class="mark">agent {agentId}</span>}
        {waiting > 0 && <span class="mark">{waiting} more</span>}
      </div>
      <div class="scrolls">
        <Detail approval={approval} />
        {items.map((item, index) => (
          <pre key={index} class="plain">
            {revealed(item)}
          </pre>
        ))}
      </div>
      {explaining ? (
        <InlineEditor
          label="What should it do instead?"
          text=""
          action="Deny and Steer"
          onSave={(reason) => answer({ allow: false, reason })}
          onCancel={() => setExplaining(false)}
        />
      ) : (
        // The second half of a double click would answer the next question.
        <div class="buttons" onClickCapture={(event) => event.detail > 1 && event.stopPropagation()}>
          <Button
            label={items.length > 1 ? "Allow All" : "Allow"}
            look="primary"
            onClick={() => answer({ allow: true })}
          />
          {prefix && (
            <Button
              label={`Always Allow “${revealed(prefix)}”`}
              title={`Commands that start with “${revealed(prefix)}”, in this folder`}
              onClick={() => answer({ allow: true, always: true })}
            />
          )}
          <Button label="Deny" onClick={() => answer({ allow: false })} />
          <Button label="Deny with Reason…" onClick={() => setExplaining(true)} />
        </div>
      )}
    </section>
  );
}

/** A change to a file is its name, then its diff. */
function Detail({ approval: { kind, detail } }: { approval: Approval }) {
  const text = revealed(kind === "path" ? detail.replaceAll("\r\n", "\n") : detail);
  if (!text) return null;
  if (kind === "plan") return <div class="plain">{text}</div>;
  if (kind !== "path" || !/^@@ /m.test(text)) return <pre class="plain">{text}</pre>;
  return (
    <>
      <div class="plain mono">{text.split("\n", 1)}</div>
      <Diff text={text} whole />
    </>
  );
}
