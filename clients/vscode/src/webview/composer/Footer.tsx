import { useState } from "preact/hooks";
import type { Usage } from "../../shared/wire";
import { command } from "../host";
import { Button, IconButton } from "../parts";
import { fields } from "../store";

const SHORT = new Intl.NumberFormat("en", { notation: "compact" });
const WHOLE = new Intl.NumberFormat("en");

export function Footer() {
  const [explains, setExplains] = useState(false);
  if (!fields.value) return null;
  const { model, effort, permissions, usage, uncovered } = fields.value;
  return (
    <footer class="small">
      <Button look="quiet" label={model} title="Choose the model" onClick={() => command("chooseModel")} />
      <Button
        look="quiet"
        icon="dashboard"
        label={effort ?? "effort"}
        title="Choose the effort"
        onClick={() => command("chooseEffort")}
      />
      <Button
        look="quiet"
        icon={permissions === "auto" ? "unlock" : "shield"}
        label={permissions}
        title="Choose what runs without a question"
        onClick={() => command("choosePermissions")}
      />
      {uncovered && (
        <IconButton
          icon="info"
          label="What undo does not cover"
          title={uncovered}
          onClick={() => setExplains(!explains)}
        />
      )}
      <Tokens usage={usage} />
      {uncovered && explains && <div class="plain dim uncovered">{uncovered}</div>}
    </footer>
  );
}

function Tokens({ usage }: { usage: Usage }) {
  const { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, contextTokens, contextWindow, cost } = usage;
  const total = inputTokens + outputTokens + cacheReadTokens + cacheWriteTokens;
  if (!total) return null;
  const parts = [
    `${SHORT.format(total)} tokens`,
    contextWindow > 0 && `${Math.ceil((100 * contextTokens) / contextWindow)}% of context`,
    cost !== null && (cost > 0 && cost < 0.01 ? "<$0.01" : `$${cost.toFixed(2)}`),
  ];
  const rows = {
    Input: inputTokens,
    Output: outputTokens,
    "Read from cache": cacheReadTokens,
    "Written to cache": cacheWriteTokens,
    "Last request": contextTokens,
    "Context window": contextWindow,
  };
  const title = Object.entries(rows).map(([name, tokens]) => `${name}: ${WHOLE.format(tokens)}`);
  return (
    <span class="usage dim" title={title.join("\n")}>
      {parts.filter(Boolean).join(" · ")}
    </span>
  );
}
