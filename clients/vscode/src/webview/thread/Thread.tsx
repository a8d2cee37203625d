import { computed, signal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { MAIN } from "../../shared/mirror";
import { count } from "../../shared/text";
import type { Entry } from "../../shared/wire";
import { Button } from "../parts";
import { byId, fields, list, watched } from "../store";
import { EntryRow } from "./EntryRow";
import { Welcome } from "./Welcome";

const PAGE = 60;
const NEAR_END_PX = 24;
const LOWEST_ROW_PX = 24;

/** Enough entries to overfill the view. Every frame pays for each one, seen or not. */
const screenful = signal(rowsInView());
window.addEventListener("resize", () => (screenful.value = rowsInView()));

function rowsInView(): number {
  return Math.ceil(window.innerHeight / LOWEST_ROW_PX);
}

const canRedo = computed(() => fields.value?.canRedo ?? false);

function concerns(entry: Entry, agent: string): boolean {
  return entry.agentId === agent || (agent === MAIN && (entry.kind === "steer" || entry.kind === "finding"));
}

export function Thread() {
  return <AgentThread key={watched.value} agent={watched.value} />;
}

/** Only a window of entries is in the page, so drawing costs the same however long the session is. */
function AgentThread({ agent }: { agent: string }) {
  const entries = list("thread").filter((entry) => concerns(entry, agent));
  const [steps, findings, directives] = [byId("steps"), byId("findings"), byId("directives")];
  /** The window that the user is reading. With none, it follows the end. */
  const [reading, setReading] = useState<{ from: number; to: number }>();
  const { from, to } = reading ?? { from: Math.max(0, entries.length - screenful.value), to: entries.length };
  const scroller = useRef<HTMLDivElement>(null);
  const follows = useRef(true);
  const lastTop = useRef(0);

  function keepAtEnd(): void {
    if (!follows.current || !scroller.current) return;
    scroller.current.scrollTop = scroller.current.scrollHeight;
    lastTop.current = scroller.current.scrollTop;
  }

  function follow(): void {
    follows.current = true;
    setReading(undefined);
  }

  function read(from: number, to: number): void {
    follows.current = false;
    setReading({ from: Math.max(0, from), to });
  }

  function readEarlier(): void {
    // At the very top, the browser would not keep the reader's place as entries appear above it.
    if (scroller.current) scroller.current.scrollTop ||= 1;
    read(from - PAGE, to);
  }

  function onScroll({ currentTarget: { scrollTop, scrollHeight, clientHeight } }: { currentTarget: HTMLElement }) {
    const nearEnd = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
    const wentUp = !nearEnd && scrollTop < lastTop.current;
    lastTop.current = scrollTop;
    if (wentUp && from > 0 && scrollTop < clientHeight) readEarlier();
    else if (follows.current ? wentUp : nearEnd && to < entries.length) read(from, to + PAGE);
    else if (!follows.current && nearEnd) follow();
  }

  useLayoutEffect(keepAtEnd);
  useEffect(() => {
    const observer = new ResizeObserver(keepAtEnd);
    for (const element of [scroller.current, scroller.current?.firstElementChild])
      if (element) observer.observe(element);
    return () => observer.disconnect();
  }, []);
  const lastSpoken = entries.findLast((entry) => entry.kind === "steer")?.id;
  useLayoutEffect(follow, [lastSpoken]);

  const lastUndo = canRedo.value ? entries.findLast((entry) => entry.kind === "undo") : undefined;
  return (
    <main class="thread-frame">
      <div ref={scroller} class="thread" role="group" aria-label="Thread" tabIndex={0} onScroll={onScroll}>
        <div class="entries">
          {entries.length === 0 && agent === MAIN && <Welcome />}
          {from > 0 && (
            <Button look="quiet" icon="fold-up" label={`Show earlier (${count(from, "item")})`} onClick={readEarlier} />
          )}
          {entries.slice(from, to).map((entry) => (
            <EntryRow
              key={entry.id}
              entry={entry}
              step={steps.get(entry.id)}
              finding={findings.get(entry.id)}
              directive={directives.get(entry.id)}
              isLast={entry === entries.at(-1)}
              offersRedo={entry === lastUndo}
            />
          ))}
        </div>
      </div>
      {reading && (
        <div class="jump">
          <Button icon="arrow-down" label="Latest" onClick={follow} />
        </div>
      )}
    </main>
  );
}
