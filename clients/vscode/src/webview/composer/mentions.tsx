/** Completing `@file` in the box. */
import { signal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import type { FileMatch } from "../../shared/bridge";
import { box } from "../focus";
import { call } from "../host";
import { Icon } from "../parts";
import { attach, text } from "./draft";

export const mention = signal<{ matches: FileMatch[]; chosen: number } | null>(null);
let lookUps = 0;

function typedQuery(): string | undefined {
  return /(?:^|\s)@([^\s@]{0,200})$/.exec(
    box.current?.value.slice(0, box.current.selectionStart).slice(-202) ?? "",
  )?.[1];
}

export function closeMention(): void {
  lookUps++;
  mention.value = null;
}

export async function lookUpMention(): Promise<void> {
  const query = typedQuery();
  if (query === undefined) return closeMention();
  const number = ++lookUps;
  const matches = await call("findFiles", query).catch(() => []);
  if (number === lookUps) mention.value = matches.length ? { matches, chosen: 0 } : null;
}

function complete({ label, path }: FileMatch): void {
  const [input, query] = [box.current, typedQuery()];
  closeMention();
  if (!input || query === undefined) return;
  input.setRangeText(`${label} `, input.selectionStart - query.length, input.selectionStart, "end");
  text.value = input.value;
  attach([{ kind: "file", path }]);
}

/** True if the list took the key. */
export function mentionKey({ key, altKey }: KeyboardEvent): boolean {
  if (!mention.value || altKey) return false;
  const { matches, chosen } = mention.value;
  const move = { ArrowDown: 1, ArrowUp: matches.length - 1 }[key];
  if (move !== undefined) mention.value = { matches, chosen: (chosen + move) % matches.length };
  else if ((key === "Enter" || key === "Tab") && matches[chosen]) complete(matches[chosen]);
  else if (key === "Escape") closeMention();
  else return false;
  return true;
}

export function Mentions() {
  const { matches, chosen } = mention.value ?? {};
  useLayoutEffect(() => document.getElementById(`mention-${chosen}`)?.scrollIntoView({ block: "nearest" }), [chosen]);
  if (!matches) return null;
  return (
    <ul
      id="mentions"
      class="mentions"
      role="listbox"
      aria-label="Files"
      onMouseDown={(event) => event.preventDefault()}
    >
      {matches.map((match, index) => {
        const cut = match.label.lastIndexOf("/") + 1;
        return (
          <li
            key={match.path}
            id={`mention-${index}`}
            class="row"
            role="option"
            aria-selected={index === chosen}
            onClick={() => complete(match)}
          >
            <Icon name="file" />
            <span>{match.label.slice(cut)}</span>
            <span class="clip small folder">{match.label.slice(0, cut)}</span>
          </li>
        );
      })}
    </ul>
  );
}
