import { count } from "../../shared/text";

const MOST_LINES = 300;
const LOOKS: Record<string, string> = { "+": "added", "-": "removed", "@": "dim", "\\": "dim" };

/** A unified diff, without the file names that open it. */
export function Diff({ text }: { text: string }) {
  const lines = text
    .slice(Math.max(0, text.search(/^@@/m)))
    .replace(/\n$/, "")
    .split("\n");
  return (
    <pre class="diff">
      <div>
        {lines.slice(0, MOST_LINES).map((line, index) => (
          <div key={index} class={LOOKS[line.charAt(0)]}>
            {line || " "}
          </div>
        ))}
        {lines.length > MOST_LINES && <div class="dim">and {count(lines.length - MOST_LINES, "more line")}</div>}
      </div>
    </pre>
  );
}
