// The shapes that api/operations.js asks for, and those that the console's modules share.

export type Json = any;
export type JsonSchema = Record<string, any>;

export interface Config {
  oidc: Provider | null;
  demo: { identities: { id: string; name: string; roles: string[]; token: string }[] } | null;
}

export interface Provider {
  issuer: string;
  clientId: string;
  scope: string;
  audience: string | null;
}

export interface Credentials {
  token: string;
  renewal?: { endpoint: string; clientId: string; refreshToken: string; expiresAt: number };
}

/** What every view knows. */
export interface App {
  config: Config;
  me: Identity;
  roles: string[];
  schemes: Scheme[];
}

export interface Route {
  section: string;
  kind?: string;
  id?: string;
}

export interface Identity {
  id: string;
  name: string;
  kind?: "USER" | "AGENT";
}

export interface Scheme {
  name: string;
  description: string | null;
  canStart: boolean;
  parameterSchema: JsonSchema | null;
}

export interface Problem {
  path: string;
  message: string;
}

export interface Page<T> {
  nodes: T[];
  totalCount: number;
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

export interface Command {
  name: string;
  waitId: string;
  localizedName: string;
  classifier: "DIRECT" | "REVERSE" | "NOT_SPECIFIED";
  inputSchema: JsonSchema | null;
  commentRequired: boolean;
  onBehalfOf: Identity | null;
}

export interface Task {
  id: string;
  taskType: string;
  title: string;
  description: string | null;
  status: "PENDING" | "COMPLETED" | "EXPIRED" | "CANCELLED";
  stepId: string | null;
  assignee: Identity;
  options: { value: string; label: string; style: string | null }[];
  inputSchema: JsonSchema | null;
  data: Json;
  response: Json;
  suggestion: { response: Json; confidence: number | null; reasoning: string | null } | null;
  group: Progress | null;
  createdAt: string;
  dueAt: string | null;
  createdBy: Identity | null;
  claimedBy: Identity | null;
  completedBy: Identity | null;
  escalatedFrom: Identity | null;
  escalationReason: string | null;
}

export type Seat = Pick<Task, "id" | "title" | "stepId" | "group" | "assignee" | "claimedBy">;

export interface Progress {
  total: number;
  required: number;
  responded: number;
  qualifying: number;
}

export interface Summary {
  id: string;
  title: string;
  status: "IDLED" | "FINALIZED" | "FAILED" | "CANCELLED";
  localizedState: string | null;
  version: number;
  startedAt: string;
  startedBy: Identity;
  scheme: { name: string };
}

export interface Wait {
  id: string;
  branch: string | null;
  state: string | null;
  approvers: Identity[];
  since: string;
  dueAt: string | null;
}

export interface Process extends Summary {
  scheme: { name: string; parameterSchema: JsonSchema | null };
  parameters: Record<string, Json>;
  finishedAt: string | null;
  error: string | null;
  waits: Wait[];
  availableCommands: Command[];
  tasks: { nodes: Seat[] };
  ended?: { nodes: (Seat & { createdAt: string; cancellationReason: string | null })[] };
  inbox: Page<{ identity: { id: string }; task: Task | null }>;
  approvalHistory: Page<HistoryRow>;
}

export interface HistoryRow {
  id: string;
  kind: "DECISION" | "MOVE" | "EDIT" | "COMMENT" | "REASSIGNMENT" | "ESCALATION" | "CANCELLATION";
  pending: boolean;
  branch: string | null;
  initialState: string | null;
  localizedInitialState: string | null;
  localizedDestinationState: string | null;
  triggerName: string | null;
  localizedTriggerName: string | null;
  transitionTime: string | null;
  identity: Identity | null;
  onBehalfOf: Identity | null;
  allowedTo: Identity[];
  comment: string | null;
  changes: Record<string, { from: Json; to: Json }> | null;
  task: Pick<Task, "title" | "assignee" | "options" | "inputSchema" | "response"> | null;
}

export interface InboxItem {
  id: string;
  title: string;
  priority: number;
  addedAt: string;
  dueAt: string | null;
  onBehalfOf: Identity | null;
  process: Summary | null;
  availableCommands: Command[];
  task: Pick<Task, "id" | "options" | "inputSchema" | "createdBy" | "group"> | null;
}

/** One thing that the viewer could decide, bound to the wait or task that they saw. */
export interface Choice {
  name: string;
  label: string;
  style: "primary" | "danger" | "plain";
  schema: JsonSchema | null;
  comment: "none" | "optional" | "required";
  input(values: Record<string, Json>): { command: object } | { task: object };
}

/** One line of a list, whichever list it is. */
export interface Row {
  key: string;
  kind: "process" | "task";
  id: string;
  title: string;
  person: Identity | null;
  note: string;
  time: string;
  dueAt?: string | null;
  process: Summary | null;
  item?: InboxItem;
}

/** What a form learns while its fields are read. */
export interface Reading {
  slots: Map<string, HTMLElement>;
  problems: Problem[];
}

export interface Field {
  element: HTMLElement;
  read(path: string, reading: Reading): Json;
}
