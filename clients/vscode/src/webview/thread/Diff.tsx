import { count } from "../../shared/text";
import { diffLines } from "./diffLines";

const MOST_LINES = 300;

/** `whole` is for a diff that the user is asked to allow. */
export function Diff({ text, whole = false }: { text: string; whole?: boolean }) {
  const lines = diffLines(text);
  const shown = whole ? lines : lines.slice(0, MOST_LINES);
  return (
    <pre class="diff">
      {shown.map((line, index) => (
        <div key={index} class={line.look}>
          {line.text}
        </div>
      ))}
      {lines.length > shown.length && <div class="dim">and {count(lines.length - shown.length, "more line")}</div>}
    </pre>
  );
}
