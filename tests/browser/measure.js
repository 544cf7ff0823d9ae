// Prints what a first and a second visit cost, on loopback. Memory is read from Linux's /proc.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

import { SAMPLE, Server, SITE } from "./support/blindsight.js";
import { rotatedPhoto } from "./support/pictures.js";
import { launchBrowser, Visitor } from "./support/visitor.js";

const photo = await rotatedPhoto();
const browser = await launchBrowser();
const server = await new Server().start();
try {
  const visitor = await Visitor.arrive(browser);
  await visitor.context.addInitScript(() => {
    const tasks = Object.assign(window, { longTasks: /** @type {number[]} */ ([]) }).longTasks;
    new PerformanceObserver((list) =>
      tasks.push(...list.getEntries().map(({ duration }) => duration)),
    ).observe({ type: "longtask" });
  });
  console.table({
    "first visit, sample": await measureVisit(visitor, SAMPLE),
    "second visit, 12 MP photo": await measureVisit(visitor, photo),
  });
  const module = readFileSync(join(SITE, "client/wasm/blindsight_bg.wasm"));
  console.log(`WebAssembly: ${module.length} bytes, ${gzipSync(module).length} with gzip`);
} finally {
  await Promise.all([browser.close(), server.stop()]);
}

/**
 * @param {Visitor} visitor
 * @param {import("./support/visitor.js").Upload} picture
 */
async function measureVisit(visitor, picture) {
  const start = performance.now();
  await visitor.open(server.origin);
  await visitor.choose(picture);
  await visitor.answer();
  const answer = `${((performance.now() - start) / 1000).toFixed(1)} s`;

  const shown = (/** @type {string} */ account) =>
    visitor.page.locator(`#times .${account} td`).innerText();
  const longest = Number(await visitor.page.evaluate("Math.max(0, ...longTasks)"));
  return {
    "load to answer": answer,
    keys: await shown("keys"),
    picture: await shown("prepare"),
    encrypt: await shown("encrypt"),
    server: await shown("evaluate"),
    decrypt: await shown("decrypt"),
    // Browsers report only tasks of 50 ms or more.
    "longest task": longest ? `${longest} ms` : "< 50 ms",
    "peak memory": `${Math.round((await peakTabKibibytes()) / 1024)} MiB`,
  };
}

/** The peak resident size of the largest renderer process: the tab and all its workers. */
async function peakTabKibibytes() {
  const session = await browser.newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  const peaks = processInfo
    .filter(({ type }) => type === "renderer")
    .map(({ id }) =>
      Number(readFileSync(`/proc/${id}/status`, "utf8").match(/VmHWM:\s*(\d+)/)?.[1]),
    );
  return Math.max(...peaks);
}
