/** The server's view as signals, one for each list, so that a change redraws only what shows it. */
import { batch, computed, type Signal, signal } from "@preact/signals";
import type { Link, Surroundings, UndoScope } from "../shared/bridge";
import { type Change, type Fields, type ListName, type Lists, MAIN, Mirror, partOf } from "../shared/mirror";
import type { SubAgent, View } from "../shared/wire";

export const link = signal<Link>({ state: "starting" });
export const surroundings = signal<Surroundings>({ enter: "queue", editor: null, needsKey: false });
export const fields = signal<Fields | undefined>(undefined);
export const sessionId = computed(() => fields.value?.sessionId);
export const status = computed(() => fields.value?.status ?? "idle");
export const isActive = computed(() => status.value !== "idle");

/** The agent whose thread is shown, and to which steers go. */
export const watched = signal(MAIN);
export const undoScope = signal<UndoScope | null>(null);

let mirror: Mirror | undefined;
const generation = signal(0);
const versions: Partial<Record<ListName, Signal<number>>> = {};

function versionOf(name: ListName): Signal<number> {
  return (versions[name] ??= signal(0));
}

/** A list by id. The component that reads it is redrawn when it changes. */
export function byId<Name extends ListName>(name: Name): Lists[Name] {
  void (generation.value + versionOf(name).value);
  return mirror?.lists[name] ?? new Map<string, never>();
}

export function list<Name extends ListName>(name: Name): View[Name][number][] {
  return [...byId(name).values()];
}

export function isWorking(agent: SubAgent | undefined): boolean {
  return agent?.status === "running" || agent?.status === "paused";
}

export function replaceView(view: View): void {
  mirror = new Mirror(view);
  batch(() => {
    if (view.sessionId !== sessionId.value) {
      watched.value = MAIN;
      undoScope.value = null;
    }
    fields.value = mirror?.fields;
    generation.value++;
  });
}

export function applyChanges(changes: Change[]): void {
  mirror?.change(changes);
  batch(() => {
    fields.value = mirror?.fields;
    for (const part of new Set(changes.map(partOf))) if (part !== "fields") versionOf(part).value++;
  });
}
