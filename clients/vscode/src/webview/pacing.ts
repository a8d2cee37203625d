/**
 * When to draw the server's changes. A key that comes during a redraw has to wait for it, so while the user types,
 * changes are drawn just after a key has been shown: the next one is then furthest off.
 */
import type { Change } from "../shared/mirror";
import { applyChanges } from "./store";

const TYPING_PAUSE_MS = 200;

const waiting: Change[][] = [];
let typing: number | undefined;

export function drawSoon(changes: Change[]): void {
  waiting.push(changes);
  if (typing === undefined) drawNow();
}

export function drawNow(): void {
  if (waiting.length) applyChanges(waiting.splice(0).flat());
}

export function noteTyping(): void {
  clearTimeout(typing);
  typing = window.setTimeout(() => {
    typing = undefined;
    drawNow();
  }, TYPING_PAUSE_MS);
  requestAnimationFrame(() => setTimeout(drawNow));
}
