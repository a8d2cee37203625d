import { command } from "../host";
import { keyFor } from "../keys";
import { Button, Icon } from "../parts";
import { surroundings } from "../store";

export function Welcome() {
  const { needsKey } = surroundings.value;
  return (
    <div class="welcome">
      <Icon name="milestone" />
      <p>Give Midcourse a task, and correct it while it works.</p>
      <dl>
        <dt>
          <kbd>{keyFor("steer")}</kbd>
        </dt>
        <dd>steers the running task at once</dd>
        <dt>
          <kbd>{keyFor("queue")}</kbd>
        </dt>
        <dd>queues a task for afterwards</dd>
        <dt>
          <kbd>@</kbd>
        </dt>
        <dd>attaches a file</dd>
      </dl>
      {needsKey && <Button look="primary" icon="key" label="Set API Key" onClick={() => command("setApiKey")} />}
    </div>
  );
}
