/** The keyboard's focus. An answer can come late, so only a user's command takes the focus from outside the page. */
import { createRef } from "preact";
import { command } from "./host";

export const box = createRef<HTMLTextAreaElement>();

export function moveFocus(element: HTMLElement | null): void {
  if (document.hasFocus()) element?.focus();
}

export function focusBox(): void {
  moveFocus(box.current);
}

export function takeFocus(): void {
  box.current?.focus();
  if (!document.hasFocus()) void command("chat.focus");
}
