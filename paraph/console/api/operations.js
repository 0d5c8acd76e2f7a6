/** Everything that the console asks of the API. A test checks each against the schema. */

const PERSON = "{ id name kind }";
const PAGE = "totalCount pageInfo { hasNextPage endCursor }";
const PROGRESS = "{ total required responded qualifying }";
const OPTIONS = "options { value label style } inputSchema";

const SUMMARY = `
  id title status version startedAt localizedState(culture: $culture)
  startedBy ${PERSON} scheme { name }`;

const COMMANDS = `availableCommands {
  name waitId classifier inputSchema commentRequired localizedName(culture: $culture)
  onBehalfOf ${PERSON}
}`;

const TASK_FIELDS = `
  id taskType title description status stepId data response suggestion createdAt dueAt
  escalationReason ${OPTIONS} group ${PROGRESS} assignee ${PERSON} createdBy ${PERSON}
  claimedBy ${PERSON} completedBy ${PERSON} escalatedFrom ${PERSON}`;

const HISTORY = `{
  ${PAGE}
  nodes {
    id kind pending branch initialState triggerName transitionTime comment changes
    localizedInitialState(culture: $culture) localizedDestinationState(culture: $culture)
    localizedTriggerName(culture: $culture)
    identity ${PERSON} onBehalfOf ${PERSON} allowedTo ${PERSON}
    task { title response ${OPTIONS} assignee ${PERSON} }
  }
}`;

const SEATS = `{
  nodes {
    id title stepId createdAt cancellationReason
    group ${PROGRESS} assignee ${PERSON} claimedBy ${PERSON}
  }
}`;

const OFFERED = `{ ${PAGE} nodes { identity { id } task { ${TASK_FIELDS} } } }`;

export const SESSION = "query Session { viewer { tenant } }";

export const VIEWER = `query Viewer {
  viewer { roles identity ${PERSON} }
  schemes { name description canStart parameterSchema }
  inbox(first: 1) { eventCursor }
}`;

export const BADGES = `query Badges($overseer: Boolean!) {
  inboxCounts { count }
  processCounts(filter: { unassigned: true }) @include(if: $overseer) { count }
}`;

export const INBOX = `query Inbox(
  $filter: InboxFilter, $orderBy: InboxOrder! = URGENCY,
  $first: Int!, $after: String, $culture: String
) {
  page: inbox(filter: $filter, orderBy: $orderBy, first: $first, after: $after) {
    ${PAGE}
    nodes {
      id title priority addedAt dueAt onBehalfOf ${PERSON} process { ${SUMMARY} } ${COMMANDS}
      task { id ${OPTIONS} createdBy ${PERSON} group ${PROGRESS} }
    }
  }
}`;

export const OUTBOX = `query Outbox(
  $filter: HistoryFilter, $orderBy: TimeOrder! = NEWEST,
  $first: Int!, $after: String, $culture: String
) {
  page: outbox(filter: $filter, orderBy: $orderBy, first: $first, after: $after) {
    ${PAGE} nodes { lastApproval lastApprovalTime process { ${SUMMARY} } }
  }
}`;

export const PROCESSES = `query Processes(
  $filter: ProcessFilter, $first: Int!, $after: String, $culture: String
) {
  page: processes(filter: $filter, first: $first, after: $after) {
    ${PAGE} nodes { ${SUMMARY} waits { dueAt } }
  }
}`;

export const PROCESS = `query Process($id: ID!, $admin: Boolean!, $culture: String) {
  process(id: $id) {
    ${SUMMARY} parameters finishedAt error scheme { parameterSchema } ${COMMANDS}
    waits { id branch state since dueAt approvers ${PERSON} }
    tasks(status: PENDING, first: 100) ${SEATS}
    ended: tasks(status: CANCELLED, first: 100) @include(if: $admin) ${SEATS}
    inbox(first: 100) ${OFFERED}
    approvalHistory(first: 100) ${HISTORY}
  }
}`;

export const MORE_HISTORY = `query MoreHistory($id: ID!, $after: String, $culture: String) {
  process(id: $id) { page: approvalHistory(first: 100, after: $after) ${HISTORY} }
}`;

export const MORE_OFFERED = `query MoreOffered($id: ID!, $after: String) {
  process(id: $id) { page: inbox(first: 200, after: $after) ${OFFERED} }
}`;

export const TASK = `query Task($id: ID!) { task(id: $id) { ${TASK_FIELDS} process { id } } }`;

export const PREVIEW = `query Preview($scheme: String!, $parameters: JSON) {
  previewProcess(scheme: $scheme, parameters: $parameters) {
    complete stages { state allowedTo ${PERSON} }
  }
}`;

export const PEOPLE = `query People($search: String) {
  identities(search: $search, first: 5, active: true) {
    nodes ${PERSON}
    pageInfo { hasNextPage }
  }
}`;

export const EXPLAIN = `query Explain($processId: ID!, $identityId: ID) {
  explain(processId: $processId, identityId: $identityId) { canAct inInbox reasons }
}`;

export const SUBSTITUTION = `query Substitution {
  viewer { identity { profile { substitution { substitute ${PERSON} schemes startsAt endsAt } } } }
}`;

export const INBOX_CHANGED = `subscription InboxChanged($after: String) {
  inboxChanged(after: $after) { cursor kind processId item { id title task { id } } }
}`;
export const PROCESS_CHANGED = `subscription ProcessChanged($id: ID!) {
  processChanged(processId: $id) { version }
}`;
export const TASK_CHANGED = `subscription TaskChanged($id: ID!) {
  taskChanged(taskId: $id) { status }
}`;
export const ANY_PROCESS_CHANGED = "subscription AnyProcessChanged { processEvents { kind } }";

export const DECIDE = `mutation Decide($input: [DecisionInput!]!) {
  decide(input: $input) { error { code message problems { path message } } }
}`;
export const START = `mutation Start($input: StartProcessInput!) {
  startProcess(input: $input) { process { id } }
}`;
export const ASK = "mutation Ask($input: CreateTaskInput!) { createTask(input: $input) { id } }";
export const COMMENT = `mutation Comment($processId: ID!, $comment: String!) {
  addComment(processId: $processId, comment: $comment) { process { id } }
}`;
export const CLAIM = "mutation Claim($id: ID!) { claimTask(taskId: $id) { task { id } } }";
export const RELEASE = "mutation Release($id: ID!) { releaseTask(taskId: $id) { task { id } } }";
export const REASSIGN = `mutation Reassign($input: ReassignTaskInput!) {
  reassignTask(input: $input) { task { id } }
}`;
export const CANCEL = `mutation Cancel($input: CancelProcessInput!) {
  cancelProcess(input: $input) { process { id } }
}`;
export const RETRY = "mutation Retry($id: ID!) { retryProcess(processId: $id) { process { id } } }";
export const REFRESH = `mutation Refresh($id: ID!) {
  refreshInbox(processId: $id) { process { id } }
}`;
export const SET_STATE = `mutation SetState($input: SetStateInput!) {
  setState(input: $input) { process { id } }
}`;
export const SET_SUBSTITUTE = `mutation SetSubstitute($input: SetSubstituteInput!) {
  setSubstitute(input: $input) { id }
}`;
