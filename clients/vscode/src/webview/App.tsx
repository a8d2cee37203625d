import { Composer } from "./composer/Composer";
import { Footer } from "./composer/Footer";
import { RunBar } from "./composer/RunBar";
import { Approvals } from "./dock/Approvals";
import { Banners, Problem } from "./dock/Banners";
import { Agents, Directives, Flags, Jobs, Plan } from "./dock/Panels";
import { Queue } from "./dock/Queue";
import { UndoCard } from "./dock/UndoCard";
import { Setup } from "./Setup";
import { sessionId } from "./store";
import { Thread } from "./thread/Thread";

export function App() {
  if (!sessionId.value) return <Setup />;
  return (
    <>
      <Banners />
      <Thread key={sessionId.value} />
      <div class="panels">
        <Flags />
        <Plan />
        <Agents />
        <Jobs />
        <Directives />
        <Queue />
      </div>
      <Approvals />
      <UndoCard />
      <Problem />
      <RunBar />
      <Composer />
      <Footer />
    </>
  );
}
