import { useState } from "preact/hooks";
import { count, stepIcon, stepMarks } from "../../shared/text";
import type { Step } from "../../shared/wire";
import { command, openFile, request } from "../host";
import { Button, IconButton, Toggle } from "../parts";
import { undoScope } from "../store";
import { Diff } from "./Diff";

const MOST_FILES = 12;
const SHORT_LINE = /^.{0,80}$/;

/** A command is open while it runs and an edit shows its diff, until the user chooses otherwise. */
export function StepRow({ step }: { step: Step }) {
  const [chosen, setChosen] = useState<boolean>();
  const { id, state } = step;
  const isCommand = step.tool === "bash";
  const isLive = isCommand && (state === "running" || state === "frozen");
  const open = chosen ?? (isLive || state === "failed" || (step.diff !== "" && !step.undone));
  const stop = () => request("command/stop", { stepId: id });
  return (
    <div class={`step ${state} ${step.undone ? "undone" : ""}`} data-step={id}>
      <div class="row reveals">
        <Toggle open={open} onToggle={setChosen} icon={stepIcon(step)} title={step.title}>
          <span class={`clip title ${isCommand ? "mono" : ""}`}>{step.title}</span>
          {stepMarks(step).map((mark) => (
            <span key={mark} class="mark">
              {mark}
            </span>
          ))}
        </Toggle>
        <span class="actions">
          {isLive && state === "running" && <IconButton icon="debug-stop" label="Stop this command" onClick={stop} />}
          {step.files.length === 1 && (
            <IconButton icon="go-to-file" label="Open the file" onClick={() => openFile(step.files.join())} />
          )}
          {step.files.length > 0 && (
            <IconButton icon="diff" label="Show changes" onClick={() => command("showChanges", { id })} />
          )}
          {step.files.length > 0 && !step.undone && (
            <IconButton icon="discard" label="Undo this step" onClick={() => (undoScope.value = { target: id })} />
          )}
        </span>
        <span class="dim small">{id}</span>
      </div>
      {open && <Details step={step} />}
      {state === "frozen" && (
        <div class="buttons thaw">
          <span class="grow">Frozen where it stood.</span>
          <Button icon="debug-continue" label="Continue" onClick={() => request("command/continue", { stepId: id })} />
          <Button icon="debug-stop" label="Stop" onClick={stop} />
        </div>
      )}
    </div>
  );
}

function Details({ step }: { step: Step }) {
  const { id, output, diff, files } = step;
  return (
    <div class="details">
      {step.tool === "bash" && !SHORT_LINE.test(step.title) && <div class="plain mono dim words">{step.title}</div>}
      {diff && <Diff text={diff} />}
      {output && !diff && (
        <pre class="output">
          <div>{output.trimEnd()}</div>
        </pre>
      )}
      {step.beyondUndo && <div class="dim small">Undo does not reach this: {step.beyondUndo}</div>}
      {step.stale && <div class="dim small">It used something that has since been undone.</div>}
      {!diff && (
        <div class="links">
          {files.slice(0, MOST_FILES).map((path) => (
            <Button
              key={path}
              look="quiet"
              icon="diff"
              label={path}
              onClick={() => command("showChanges", { id, path })}
            />
          ))}
          {files.length > MOST_FILES && (
            <Button
              look="quiet"
              label={`All ${count(files.length, "file")}`}
              onClick={() => command("showChanges", { id })}
            />
          )}
          {step.tool === "bash" && output && (
            <Button look="quiet" icon="output" label="Whole output" onClick={() => command("showOutput", { id })} />
          )}
          {!output && !files.length && <span class="dim small">No output{step.state === "running" && " yet"}.</span>}
        </div>
      )}
    </div>
  );
}
