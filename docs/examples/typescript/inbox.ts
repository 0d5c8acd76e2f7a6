import type { ApolloClient } from "@apollo/client";
import { defer, map, repeat, retry, startWith, switchMap, takeWhile, timer } from "rxjs";
import { graphql } from "./generated";
import type { ItemFragment } from "./generated/graphql";

const RETRY_MS = 1000;

graphql(`
  fragment Item on InboxItem {
    id
    title
    dueAt
  }
`);

const INBOX = graphql(`
  query Inbox($after: String) {
    inbox(first: 200, after: $after, orderBy: OLDEST) {
      eventCursor
      nodes {
        ...Item
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);

const INBOX_CHANGED = graphql(`
  subscription InboxChanged($after: String!) {
    inboxChanged(after: $after) {
      cursor
      kind
      itemId
      item {
        ...Item
      }
    }
  }
`);

/** The whole inbox: at once, and again after each change. Errors are reported, then retried. */
export function watchInbox(client: ApolloClient, report: (error: unknown) => void) {
  const persist = <T>() => retry<T>({ delay: (error) => (report(error), timer(RETRY_MS)) });

  return defer(() => readInbox(client)).pipe(
    persist(),
    switchMap(({ items, cursor }) =>
      // `defer` runs again at each retry, and so subscribes from the latest cursor.
      defer(() => client.subscribe({ query: INBOX_CHANGED, variables: { after: cursor } })).pipe(
        map(({ data, error }) => {
          if (!data) throw error;
          return data.inboxChanged;
        }),
        persist(),
        takeWhile((event) => event.kind !== "RESET"),
        map((event) => {
          cursor = event.cursor;
          if (event.item) items.set(event.item.id, event.item);
          else if (event.itemId) items.delete(event.itemId);
          return [...items.values()];
        }),
        startWith([...items.values()]),
      ),
    ),
    repeat(), // after a RESET, read the inbox again
  );
}

async function readInbox(client: ApolloClient) {
  const items = new Map<string, ItemFragment>();
  let cursor: string | undefined;
  let after: string | null | undefined;
  do {
    const { data } = await client.query({
      query: INBOX,
      variables: { after },
      fetchPolicy: "no-cache",
    });
    const { eventCursor, nodes, pageInfo } = data!.inbox;
    cursor ??= eventCursor; // the first page's, so that what changes while we page is replayed
    for (const item of nodes) items.set(item.id, item);
    after = pageInfo.hasNextPage ? pageInfo.endCursor : null;
  } while (after);
  return { items, cursor };
}
