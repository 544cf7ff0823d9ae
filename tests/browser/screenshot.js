// Takes docs/screenshot.png: the page after a first visit with the sample picture.

import { join } from "node:path";

import sharp from "sharp";

import { ROOT, SAMPLE, Server } from "./support/blindsight.js";
import { launchBrowser, Visitor } from "./support/visitor.js";

const [width, height] = [1200, 1124];

const browser = await launchBrowser();
const server = await new Server().start();
try {
  const visitor = await Visitor.arrive(browser, {
    viewport: { width, height },
    deviceScaleFactor: 1.5,
  });
  await visitor.open(server.origin);
  await visitor.choose(SAMPLE);
  await visitor.answer();
  const picture = sharp(await visitor.page.screenshot({ animations: "disabled" }));
  await picture.png({ compressionLevel: 9 }).toFile(join(ROOT, "docs/screenshot.png"));
} finally {
  await Promise.all([browser.close(), server.stop()]);
}
