import { computed, signal } from "@preact/signals";
import { command, request } from "../host";
import { Button, Icon } from "../parts";
import { fields, link, status } from "../store";

const activity = computed(() => fields.value?.activity || "Working");
const lastRun = computed(() => fields.value && `${fields.value.sessionId}/${fields.value.lastRun?.id}`);
/** What `lastRun` was when Stop had to wait for an irreversible step. */
const stoppedAfter = signal<string | undefined>(undefined);

async function stop(): Promise<void> {
  const before = lastRun.value;
  if ((await request("interrupt", {}))?.waiting) stoppedAfter.value = before;
}

export function RunBar() {
  if (status.value === "idle" || link.value.state !== "ready") return null;
  const [icon, words] = {
    running: ["loading~spin", activity.value] as const,
    waiting: ["bell-dot", "Waiting for you"] as const,
    paused: ["debug-pause", "Paused"] as const,
  }[status.value];
  return (
    <div class="row run" role="toolbar" aria-label="Run">
      <Icon name={icon} />
      <span class="clip grow" title={words}>
        {words}
      </span>
      {status.value === "paused" ? (
        <Button look="primary" icon="debug-continue" label="Resume" onClick={() => request("resume", {})} />
      ) : (
        <Button
          icon="debug-pause"
          label="Pause"
          title="Stand still, and show what is done"
          onClick={() => request("pause", {})}
        />
      )}
      {stoppedAfter.value === lastRun.value ? (
        <Button
          icon="warning"
          label="Force…"
          title="Kill the irreversible step"
          onClick={() => command("forceInterrupt")}
        />
      ) : (
        <Button
          icon="debug-stop"
          label="Stop"
          title="End the run. Finished work and the queue are kept."
          onClick={stop}
        />
      )}
    </div>
  );
}
