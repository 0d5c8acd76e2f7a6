// Prints the titles in an inbox each time that it changes.
import WebSocket from "ws"; // a browser needs none of this: it has its own
import { connect } from "./client";
import { watchInbox } from "./inbox";

const { PARAPH_URL = "http://127.0.0.1:8000/graphql", PARAPH_TOKEN } = process.env;
if (!PARAPH_TOKEN) throw new Error("Set PARAPH_TOKEN to the output of `paraph token YOUR-ID`.");

const client = connect(PARAPH_URL, () => PARAPH_TOKEN, WebSocket);
watchInbox(client, (error) => console.error(`Trying again after: ${error}`)).subscribe((items) =>
  console.log(JSON.stringify(items.map((item) => item.title))),
);
