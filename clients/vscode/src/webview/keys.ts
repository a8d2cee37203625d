/** What keys mean and are called. */
import type { Surroundings } from "../shared/bridge";
import { surroundings } from "./store";

const IS_MAC = navigator.userAgent.includes("Mac");
export const ALT = IS_MAC ? "⌥" : "Alt+";

/** The key for `verb`, when plain Enter does `enter`. */
export function keyFor(verb: Surroundings["enter"], enter = surroundings.value.enter): string {
  return verb === enter ? "Enter" : `${ALT}Enter`;
}

/** True for Enter alone or with Alt, but not for the Enter that ends an IME composition. */
export function isSubmit(event: KeyboardEvent): boolean {
  return (
    event.key === "Enter" && !event.isComposing && !event.ctrlKey && !event.metaKey && (event.altKey || !event.shiftKey)
  );
}

let inChord = false;

/** VS Code hears of a key only after this page has had it, so the letter that ends Alt+M would be typed as well. */
export function keepChordsOutOfText(event: KeyboardEvent): void {
  if (inChord && event.key.length === 1) event.preventDefault();
  inChord = event.key === "m" && (IS_MAC ? event.ctrlKey : event.altKey);
}
