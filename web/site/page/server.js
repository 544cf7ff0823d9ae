// Which server the page talks to.

import { byId, element } from "./dom.js";

/**
 * The server named by `?server=`, else by the HTML, else the one that serves the page.
 * From here on the browser lets the page connect to nothing but that server and its own origin.
 */
export function pinServer() {
  const field = byId("server", HTMLInputElement);
  const named = new URLSearchParams(location.search).get("server") || field.defaultValue;
  field.value = named;
  if (named && !/^https?:\/\/[\w[]/i.test(named)) {
    throw new Error("A server's address starts with https:// or http://.");
  }
  const server = new URL(named || ".", location.href);
  const content = `connect-src 'self' ${server.origin}`;
  document.head.append(element("meta", { httpEquiv: "Content-Security-Policy", content }));
  byId("other-page", HTMLAnchorElement).search = location.search;
  byId("server-name").textContent = `Server: ${server.host}`;
  return server;
}
