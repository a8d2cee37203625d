import { LinkBanner, Problem, Setup, TrustBanner } from "./advice";
import { Composer } from "./composer/Composer";
import { Footer } from "./composer/Footer";
import { RunBar } from "./composer/RunBar";
import { Agents, Watching } from "./dock/Agents";
import { Approvals } from "./dock/Approvals";
import { Directives, Flags, Jobs } from "./dock/Panels";
import { Plan } from "./dock/Plan";
import { Queue } from "./dock/Queue";
import { UndoCard } from "./dock/UndoCard";
import { sessionId } from "./store";
import { Thread } from "./thread/Thread";

export function App() {
  if (!sessionId.value) return <Setup />;
  return (
    <>
      <LinkBanner />
      <TrustBanner />
      <Watching />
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
