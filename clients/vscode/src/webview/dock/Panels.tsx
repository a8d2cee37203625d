/** The supervisor's flags, the jobs and the directives. Each shows only while it has something to say. */
import { command, request } from "../host";
import { Icon, IconButton, Panel } from "../parts";
import { list } from "../store";
import { FindingCard } from "../thread/FindingCard";
import { DirectiveActions } from "../thread/Spoken";

/** A flag stays here until it is answered: in the thread, the run would carry it out of sight. */
export function Flags() {
  const flagged = list("findings").filter((finding) => finding.state === "flagged");
  return (
    <>
      {flagged.map((finding) => (
        <FindingCard key={finding.id} finding={finding} />
      ))}
    </>
  );
}

export function Jobs() {
  const jobs = list("jobs");
  if (!jobs.length) return null;
  return (
    <Panel title="Jobs" summary={`${jobs.length} in the background`} startsOpen>
      <ul>
        {jobs.map(({ id, command: line }) => (
          <li key={id} class="row">
            <Icon name="server-process" />
            <span class="clip grow mono" title={line}>
              {line}
            </span>
            <IconButton icon="output" label="Show output" onClick={() => command("showOutput", { id })} />
            <IconButton icon="debug-stop" label="Stop job" onClick={() => request("command/stop", { stepId: id })} />
          </li>
        ))}
      </ul>
    </Panel>
  );
}

export function Directives() {
  const directives = list("directives").filter((each) => each.state === "active");
  if (!directives.length) return null;
  return (
    <Panel title="Directives" summary={`${directives.length} in force`}>
      <ul>
        {directives.map(({ id, text }) => (
          <li key={id} class="row">
            <Icon name="pin" />
            <span class="clip grow" title={text}>
              {text}
            </span>
            <DirectiveActions id={id} />
          </li>
        ))}
      </ul>
    </Panel>
  );
}
