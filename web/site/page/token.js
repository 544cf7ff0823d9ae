// The visitor's API token: one for each server, kept until the tab is closed.

import { BlindsightError } from "../client/index.js";
import { byId } from "./dom.js";

/**
 * The token that was entered for a server, if any. Entering another starts the page again.
 * @param {URL} server
 */
export function apiToken(server) {
  const name = `blindsight API token for ${server.href}`;
  byId("token-form").onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem(name, byId("token", HTMLInputElement).value);
    location.reload();
  };
  try {
    return sessionStorage.getItem(name) ?? undefined;
  } catch {
    // Storage is forbidden, which the client reports when it opens its key store.
    return undefined;
  }
}

/**
 * Asks for a token in place of a server's address, if its lack is why the page cannot start.
 * @param {unknown} error
 */
export function askForToken(error) {
  if (!(error instanceof BlindsightError && error.kind === "access")) return;
  byId("offline-title").textContent = "This server is for its clients only";
  byId("server-form").hidden = true;
  byId("token-form").hidden = false;
}
