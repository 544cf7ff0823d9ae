// usage: measure-faces.js MODELS_DIR FIRST_PHOTO SECOND_PHOTO
// Prints as JSON the seconds to a verdict on loopback, once an earlier visit has sent the keys.

import { Server } from "./support/blindsight.js";
import { compare, showPhoto } from "./support/faces.js";
import { launchBrowser, Visitor } from "./support/visitor.js";

const [models = "", first = "", second = ""] = process.argv.slice(2);
const browser = await launchBrowser();
const server = await new Server().start(models);
try {
  const visitor = await Visitor.arrive(browser);
  const open = () => visitor.open(`${server.origin}/faces.html`);
  const verify = async () => {
    await Promise.all([showPhoto(visitor, "first", first), showPhoto(visitor, "second", second)]);
    await compare(visitor);
  };
  const visit = () => open().then(verify);
  console.log(
    JSON.stringify({
      "first visit, load to verdict": await seconds(visit),
      "later visit, load to verdict": await seconds(visit),
      "two more photos to verdict": await seconds(verify),
    }),
  );
} finally {
  await Promise.all([browser.close(), server.stop()]);
}

/** @param {() => Promise<void>} work */
async function seconds(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}
