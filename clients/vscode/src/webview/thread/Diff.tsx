import { count } from "../../shared/text";

const MOST_LINES = 300;
const LOOKS: Record<string, string> = { "+": "added", "-": "removed", "@": "dim", "\\": "dim" };

/** A unified diff cut down for a narrow column: no file names, and one line of context. */
export function Diff({ text }: { text: string }) {
  const all = text
    .slice(Math.max(0, text.search(/^@@/m)))
    .replace(/\n$/, "")
    .split("\n");
  const isChange = (at: number) => /^[+-]/.test(all[at] ?? "");
  const lines = all.filter((line, at) => !line.startsWith(" ") || isChange(at - 1) || isChange(at + 1));
  return (
    <pre class="diff">
      {lines.slice(0, MOST_LINES).map((line, index) => (
        <div key={index} class={LOOKS[line.charAt(0)]}>
          {line.replace(/^@@ \S+ \+(\d+).*/, "near line $1") || " "}
        </div>
      ))}
      {lines.length > MOST_LINES && <div class="dim">and {count(lines.length - MOST_LINES, "more line")}</div>}
    </pre>
  );
}
