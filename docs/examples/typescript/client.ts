import { ApolloClient, ApolloLink, HttpLink, InMemoryCache } from "@apollo/client";
import { SetContextLink } from "@apollo/client/link/context";
import { GraphQLWsLink } from "@apollo/client/link/subscriptions";
import { createClient } from "graphql-ws";

/** `token` is asked at every request and connection, so it can return a renewed one. */
export function connect(url: string, token: () => string, webSocketImpl?: unknown) {
  const headers = () => ({ Authorization: `Bearer ${token()}` });
  const socket = createClient({
    url: url.replace(/^http/, "ws"),
    connectionParams: headers,
    webSocketImpl,
    // Its own retry would send the first cursor again. inbox.ts retries with the latest.
    retryAttempts: 0,
  });
  const link = ApolloLink.split(
    ({ operationType }) => operationType === "subscription",
    new GraphQLWsLink(socket),
    new SetContextLink(() => ({ headers: headers() })).concat(new HttpLink({ uri: url })),
  );
  return new ApolloClient({ link, cache: new InMemoryCache() });
}
