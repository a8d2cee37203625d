export interface DiffLine {
  text: string;
  look: "added" | "removed" | "same" | "dim";
}

/** A unified diff cut down for a narrow column: no file names, one line of context, and each place's line number. */
export function diffLines(diff: string): DiffLine[] {
  const start = diff.search(/^@@/m);
  if (start < 0) return [{ text: diff.trim(), look: "dim" }];
  const all = diff.slice(start).replace(/\n$/, "").split("\n");
  const isChange = (at: number) => /^[+-]/.test(all[at] ?? "");
  const lines: DiffLine[] = [];
  let number = 0;
  let afterGap = true;
  all.forEach((text, at) => {
    const header = /^@@ \S+ \+(\d+)/.exec(text);
    if (header) {
      [number, afterGap] = [Math.max(1, Number(header[1])), true];
    } else if (!text.startsWith(" ") && !isChange(at)) {
      lines.push({ text, look: "dim" });
    } else if (isChange(at) || isChange(at - 1) || isChange(at + 1)) {
      if (afterGap) lines.push({ text: `line ${number}`, look: "dim" });
      lines.push({ text, look: text.startsWith("+") ? "added" : text.startsWith("-") ? "removed" : "same" });
      afterGap = false;
    } else {
      afterGap = true;
    }
    if (/^[ +]/.test(text)) number++;
  });
  return lines;
}
