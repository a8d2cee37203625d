import { type Change, Mirror } from "./mirror";
import type { Update, View } from "./wire";

interface Source {
  state(): Promise<View>;
  replaced(): void;
  changed(changes: Change[]): void;
  failed(error: unknown): void;
}

/** Keeps a mirror level with one session's updates, and fetches the whole view again after a gap. */
export class Follower {
  mirror: Mirror | undefined;
  /** The updates that came while the view was on its way. */
  private early: Update[] | undefined;

  constructor(private readonly source: Source) {}

  async fetch(): Promise<void> {
    const early: Update[] = (this.early = []);
    try {
      this.mirror = new Mirror(await this.source.state());
    } finally {
      this.early = undefined;
    }
    this.source.replaced();
    for (const update of early) this.take(update);
  }

  take(update: Update): void {
    if (this.early) {
      this.early.push(update);
      return;
    }
    const outcome = this.mirror?.apply(update);
    if (outcome === "applied") this.source.changed(update.changes);
    if (outcome === "missed") this.fetch().catch((error) => this.source.failed(error));
  }
}
