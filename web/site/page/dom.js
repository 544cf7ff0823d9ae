// Text from files, models and servers reaches the page through these helpers, as text nodes only.

/**
 * An element of the page.
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [type]
 * @returns {T}
 */
export function byId(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof (type ?? HTMLElement))) throw new Error(`The page lacks #${id}`);
  return /** @type {T} */ (found);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * Sets the share of an element that its style sheet fills.
 * @param {HTMLElement} target
 * @param {number} fraction
 */
export function fill(target, fraction) {
  target.style.setProperty("--fraction", String(fraction));
  return target;
}

/**
 * Tells a screen reader something, unless it has just been told.
 * @param {string} text
 */
export function announce(text) {
  const announcer = byId("announcer");
  if (announcer.textContent !== text) announcer.textContent = text;
}

/**
 * Ends a round trip, and brings its outcome to the eye and the ear.
 * @param {"done" | "flagged" | "failed"} state
 * @param {string} summary
 */
export function conclude(state, summary) {
  document.body.dataset.state = state;
  announce(summary);
  byId("answer").scrollIntoView({ block: "nearest" });
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {import("../client/index.js").Preview} pixels
 */
export function draw(canvas, { width, height, rgba }) {
  Object.assign(canvas, { width, height });
  canvas.getContext("2d")?.putImageData(new ImageData(rgba, width, height), 0, 0);
}

/**
 * Opens the browser's file chooser.
 * @param {Record<string, string>} attributes Of the file input.
 * @param {(file: File) => void} use
 */
export function chooseFile(attributes, use) {
  const input = document.createElement("input");
  input.type = "file";
  for (const [name, value] of Object.entries(attributes)) input.setAttribute(name, value);
  input.onchange = () => input.files?.[0] && use(input.files[0]);
  input.click();
}

/**
 * @param {Blob} contents
 * @param {string} name
 */
export function saveFile(contents, name) {
  const href = URL.createObjectURL(new Blob([contents], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  // Some browsers read the blob only once the visitor has confirmed the download.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
