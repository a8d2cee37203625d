// Written by `npm run generate` from the server's models. Do not edit.
/* eslint-disable */

export interface Requests {
  open: {
    params: OpenParams;
    result: Opened;
  };
  close: {
    params: SessionParams;
    result: Done;
  };
  state: {
    params: SessionParams;
    result: View;
  };
  start: {
    params: MessageParams;
    result: Accepted;
  };
  send: {
    params: MessageParams;
    result: Accepted;
  };
  steer: {
    params: SteerParams;
    result: Accepted;
  };
  queue: {
    params: MessageParams;
    result: Accepted;
  };
  "queue/edit": {
    params: EditParams;
    result: Done;
  };
  "queue/move": {
    params: MoveParams;
    result: Done;
  };
  "queue/hold": {
    params: HoldParams;
    result: Done;
  };
  "queue/remove": {
    params: ItemParams;
    result: Done;
  };
  "queue/sendNow": {
    params: ItemParams;
    result: Accepted;
  };
  "queue/pop": {
    params: SessionParams;
    result: Popped;
  };
  "queue/pause": {
    params: SessionParams;
    result: Done;
  };
  "queue/resume": {
    params: SessionParams;
    result: Done;
  };
  pause: {
    params: AgentParams;
    result: Report;
  };
  resume: {
    params: AgentParams;
    result: Done;
  };
  interrupt: {
    params: InterruptParams;
    result: Interrupted;
  };
  report: {
    params: SessionParams;
    result: Report;
  };
  answer: {
    params: AnswerParams;
    result: Done;
  };
  "command/continue": {
    params: StepParams;
    result: Done;
  };
  "command/stop": {
    params: StepParams;
    result: Done;
  };
  output: {
    params: OutputParams;
    result: OutputPage;
  };
  "directive/retract": {
    params: ItemParams;
    result: Done;
  };
  "directive/ignored": {
    params: ItemParams;
    result: Done;
  };
  "finding/answer": {
    params: FindingParams;
    result: Done;
  };
  compact: {
    params: SessionParams;
    result: Done;
  };
  rollback: {
    params: RollbackParams;
    result: UndoPreview;
  };
  redo: {
    params: RedoParams;
    result: UndoPreview;
  };
  diff: {
    params: DiffParams;
    result: Diffs;
  };
  ledger: {
    params: SessionParams;
    result: Ledger;
  };
  "checkpoint/stash": {
    params: TargetParams;
    result: TextResult;
  };
  "checkpoint/worktree": {
    params: WorktreeParams;
    result: TextResult;
  };
  configure: {
    params: ConfigureParams;
    result: Done;
  };
  trust: {
    params: SessionParams;
    result: Done;
  };
  sessions: {
    params: NoParams;
    result: Sessions;
  };
  "session/export": {
    params: SessionParams;
    result: TextResult;
  };
  "session/delete": {
    params: SessionParams;
    result: Done;
  };
}
export interface OpenParams {
  sessionId?: string | null;
}
export interface Opened {
  sessionId: string;
  role: "observer" | "steerer" | "owner";
}
export interface SessionParams {
  sessionId: string;
}
export interface Done {}
/**
 * Everything that a client shows, as of update `seq`.
 *
 * `activity` says in a few words what is going on. `pausedItself` means that a limit, the supervisor or a missed
 * steer has paused an agent. `draft` is the text last popped from the queue and not sent since. `uncovered` says what
 * undo does not cover. `untrusted` lists what the folder's settings ask for and do not get.
 */
export interface View {
  sessionId: string;
  workspace: string;
  seq: number;
  status: "idle" | "running" | "waiting" | "paused";
  activity: string;
  model: string;
  effort: string | null;
  permissions: "ask" | "reversible" | "auto";
  pausedItself: boolean;
  queuePaused: boolean;
  queuePauseReason: string | null;
  draft: string | null;
  canRedo: boolean;
  lastRun: RunEnd | null;
  usage: Usage;
  uncovered: string | null;
  untrusted: string[];
  thread: Entry[];
  queue: QueueItem[];
  steps: Step[];
  plan: Node[];
  approvals: Approval[];
  agents: SubAgent[];
  directives: Directive[];
  jobs: Job[];
  findings: Finding[];
}
/**
 * How the last run ended. `id` is its goal's.
 */
export interface RunEnd {
  id: string;
  outcome: "done" | "interrupted" | "failed";
  reason: string | null;
}
/**
 * Tokens of the whole session. `contextTokens` is the size of the last request; `cost` is in US dollars.
 */
export interface Usage {
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  contextTokens: number;
  contextWindow: number;
  cost: number | null;
}
/**
 * One item of the thread. `reply` and `thinking` are Markdown; all other text is plain.
 *
 * A `step` or `finding` entry has the id of its step or finding, and a `task` or `steer` that of its message (with
 * `message-` in front where that looks like one of the server's, such as `s1`). A steer has `state`, the agent's
 * `readBack`, and a `note` when it waits or was not delivered as a steer.
 */
export interface Entry {
  id: string;
  kind: "task" | "steer" | "reply" | "thinking" | "step" | "notice" | "error" | "report" | "undo" | "finding";
  text: string;
  agentId: string;
  attachments: string[];
  state: ("accepted" | "delivered" | "understood" | "queued") | null;
  readBack: string | null;
  note: string | null;
}
/**
 * A message that waits for its own run. `attachments` are names. `late` marks a steer that missed its run.
 */
export interface QueueItem {
  id: string;
  text: string;
  attachments: string[];
  late: boolean;
  held: boolean;
}
/**
 * A tool call that started.
 *
 * `output` is the end of what it printed and `diff` the start of what a file tool changed. `stale` means that it read
 * something since undone, and `affected` that the agent named it as touched by a steer. `beyondUndo` says what undo
 * cannot reach.
 */
export interface Step {
  id: string;
  callId: string;
  tool: string;
  title: string;
  agentId: string;
  parentId: string;
  state: "running" | "frozen" | "done" | "failed" | "stopped" | "unknown";
  files: string[];
  output: string;
  diff: string;
  undone: boolean;
  stale: boolean;
  affected: boolean;
  beyondUndo: string | null;
}
/**
 * A goal, a phase or a subtask. Steps hang under nodes by their `parentId`.
 */
export interface Node {
  id: string;
  kind: "goal" | "phase" | "subtask";
  title: string;
  parentId: string | null;
  state: "pending" | "active" | "done";
  undone: boolean;
}
/**
 * A question. `items` lists a plan's irreversible steps; `prefix` is what "always" would allow in this folder.
 */
export interface Approval {
  id: string;
  kind: "command" | "path" | "tool" | "irreversible" | "plan";
  title: string;
  detail: string;
  agentId: string;
  items: string[];
  prefix: string | null;
}
/**
 * `worktree` is where a writing sub-agent works; it stays after a conflict.
 */
export interface SubAgent {
  id: string;
  task: string;
  status: "running" | "paused" | "done" | "interrupted" | "failed";
  worktree: string | null;
}
/**
 * A steer, word for word, for as long as the session lasts.
 */
export interface Directive {
  id: string;
  text: string;
  state: "active" | "done" | "retracted";
}
/**
 * A command that runs on in the background. Its id is that of the step that started it.
 */
export interface Job {
  id: string;
  command: string;
}
/**
 * What the supervisor noticed. A `flagged` one waits for the user to accept, edit or dismiss it.
 */
export interface Finding {
  id: string;
  agentId: string;
  severity: "mild" | "moderate" | "severe";
  kind: string;
  text: string;
  steps: string[];
  state: "sent" | "flagged" | "accepted" | "dismissed";
}
/**
 * Sending the same `id` again changes nothing.
 */
export interface MessageParams {
  sessionId: string;
  text: string;
  id?: string | null;
  /**
   * @maxItems 20
   */
  attachments?: AttachmentParams[];
}
/**
 * An `image` has base64 `data` or a `path`. A `file` has a `path`, or a `name` and its `text`. A `selection` has
 * `path`, `text` and lines (from 1). A `cursor` has `path` and `startLine`: where the user is in the editor.
 */
export interface AttachmentParams {
  kind: "image" | "file" | "selection" | "cursor";
  path?: string | null;
  name?: string | null;
  data?: string | null;
  text?: string | null;
  startLine?: number | null;
  endLine?: number | null;
}
/**
 * A message is on disk. `delivery` says how it will really reach the agent.
 */
export interface Accepted {
  messageId: string;
  delivery: "started" | "steered" | "queued";
}
export interface SteerParams {
  sessionId: string;
  text: string;
  id?: string | null;
  /**
   * @maxItems 20
   */
  attachments?: AttachmentParams[];
  urgency?: "now" | "step";
  agentId?: string | null;
}
export interface EditParams {
  sessionId: string;
  messageId: string;
  text: string;
}
export interface MoveParams {
  sessionId: string;
  messageId: string;
  index: number;
}
export interface HoldParams {
  sessionId: string;
  messageId: string;
  held: boolean;
}
export interface ItemParams {
  sessionId: string;
  messageId: string;
}
/**
 * `attachments` can be sent again as they are.
 */
export interface Popped {
  text: string;
  attachments: AttachmentParams[];
}
export interface AgentParams {
  sessionId: string;
  agentId?: string | null;
}
/**
 * Where a run stands. `text` is the same as plain text, cut to a screenful.
 */
export interface Report {
  headline: string;
  done: string[];
  inFlight: string[];
  remaining: string[];
  changes: ChangedItem[];
  output: string;
  text: string;
}
/**
 * A changed file, with the previous and the new value of its first changed lines.
 */
export interface ChangedItem {
  path: string;
  stepId: string;
  before: string;
  after: string;
  affected: boolean;
}
export interface InterruptParams {
  sessionId: string;
  agentId?: string | null;
  force?: boolean;
}
/**
 * `waiting` is true when an irreversible step must finish first.
 */
export interface Interrupted {
  waiting: boolean;
}
/**
 * `always` also allows the approval's `prefix` from now on. A denial's `reason` reaches the agent as a steer.
 */
export interface AnswerParams {
  sessionId: string;
  approvalId: string;
  allow: boolean;
  always?: boolean;
  reason?: string | null;
}
export interface StepParams {
  sessionId: string;
  stepId: string;
}
export interface OutputParams {
  sessionId: string;
  stepId: string;
  offset?: number;
}
/**
 * `next` is the offset of the following page, or null at the end.
 */
export interface OutputPage {
  text: string;
  next: number | null;
}
/**
 * `text` replaces the finding's own when it is accepted.
 */
export interface FindingParams {
  sessionId: string;
  findingId: string;
  accept: boolean;
  text?: string | null;
}
/**
 * With no `target`, the last step that changed a file. `path` limits it to one file; `also` names further steps,
 * such as a conflict's `later`.
 */
export interface RollbackParams {
  sessionId: string;
  target?: string | null;
  mode?: "only" | "since";
  /**
   * @minItems 1
   */
  dimensions?: ("files" | "conversation")[];
  dryRun?: boolean;
  path?: string | null;
  also?: string[];
}
/**
 * What an undo or a redo does. `summary` says all of it but the diffs as plain text.
 *
 * `reverted`, `kept` and `stale` are step ids. `uncertain` are paths that something else may have changed while a
 * reverted command ran.
 */
export interface UndoPreview {
  applied: boolean;
  summary: string;
  files: FileDiff[];
  conflicts: UndoConflict[];
  reverted: string[];
  kept: string[];
  stale: string[];
  uncertain: string[];
  beyondUndo: string[];
}
/**
 * `before` and `after` are whole texts, given on request and null for a missing or binary side.
 */
export interface FileDiff {
  path: string;
  change: "added" | "changed" | "deleted";
  diff: string;
  before: string | null;
  after: string | null;
}
/**
 * `later` is the smallest set of later steps that would have to go too; it is empty for the user's own edit.
 */
export interface UndoConflict {
  path: string;
  reason: string;
  later: string[];
}
export interface RedoParams {
  sessionId: string;
  dryRun?: boolean;
}
/**
 * With no `target`, the whole session. `contents` adds both whole texts, for an editor's own diff view.
 */
export interface DiffParams {
  sessionId: string;
  target?: string | null;
  path?: string | null;
  contents?: boolean;
}
export interface Diffs {
  files: FileDiff[];
}
export interface Ledger {
  changes: LedgerRow[];
}
/**
 * One change by a step, an undo or a redo. `before` and `after` are git blob ids, or null where no file was.
 */
export interface LedgerRow {
  path: string;
  step: string;
  before: string | null;
  after: string | null;
}
export interface TargetParams {
  sessionId: string;
  target: string;
}
export interface TextResult {
  text: string;
}
export interface WorktreeParams {
  sessionId: string;
  target: string;
  path: string;
}
export interface ConfigureParams {
  sessionId: string;
  model?: string | null;
  effort?: ("low" | "medium" | "high" | "max") | null;
  permissions?: ("ask" | "reversible" | "auto") | null;
}
export interface NoParams {}
export interface Sessions {
  sessions: SessionSummary[];
}
/**
 * `title` is the first task and `updated` the time of the last event, in seconds since 1970.
 */
export interface SessionSummary {
  sessionId: string;
  title: string;
  updated: number;
  live: boolean;
}
/**
 * Add to the `text` of a thread entry that is being streamed.
 */
export interface AppendText {
  id: string;
  text: string;
  op: "append";
}
export interface Diagnostic {
  line: number;
  message: string;
  source?: string | null;
}
/**
 * All the errors that the editor now shows in one file.
 */
export interface DiagnosticsParams {
  uri: string;
  errors: Diagnostic[];
}
/**
 * Replace the item with this id in place, or add it at the end. With `index`, take it out and insert it there.
 */
export interface PutItem {
  list: "thread" | "queue" | "steps" | "plan" | "approvals" | "agents" | "directives" | "jobs" | "findings";
  item: Entry | QueueItem | Step | Node | Approval | SubAgent | Directive | Job | Finding;
  index: number | null;
  op: "put";
}
export interface RemoveItem {
  list: "thread" | "queue" | "steps" | "plan" | "approvals" | "agents" | "directives" | "jobs" | "findings";
  id: string;
  op: "remove";
}
export interface SaveParams {
  uri: string;
}
export interface Saved {
  saved: boolean;
}
/**
 * Give one of the view's other fields a new value.
 */
export interface SetField {
  field: string;
  value: string | boolean | Usage | RunEnd | string[] | null;
  op: "set";
}
/**
 * `seq` rises by one with each update of a session.
 */
export interface Update {
  sessionId: string;
  seq: number;
  changes: (SetField | PutItem | RemoveItem | AppendText)[];
}
