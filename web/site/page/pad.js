// A pad to draw on, for models that take a grey picture.

import { byId } from "./dom.js";

/** @typedef {{ x: number, y: number }} Point */

// MNIST's digits are white on black, fit a box of 20 pixels in 28, and are centred by their mass.
const BOX = 20 / 28;
const PEN = 2.6 / 28;

/** @param {(file: File) => void} use Given the drawing as a PNG file. */
export function onDrawing(use) {
  const dialog = byId("pad-dialog", HTMLDialogElement);
  const canvas = byId("pad", HTMLCanvasElement);
  const done = byId("pad-done", HTMLButtonElement);
  /**
   * In shares of the pad's side.
   * @type {Point[][]}
   */
  let strokes = [];

  const show = () => {
    paint(canvas, strokes);
    done.disabled = strokes.length === 0;
  };
  const clear = () => {
    strokes = [];
    show();
  };
  const extend = (/** @type {PointerEvent} */ { offsetX, offsetY }) => {
    const within = (/** @type {number} */ share) => Math.min(1, Math.max(0, share));
    const [x, y] = [within(offsetX / canvas.clientWidth), within(offsetY / canvas.clientHeight)];
    strokes.at(-1)?.push({ x, y });
    show();
  };

  canvas.onpointerdown = (event) => {
    if (!event.isPrimary) return;
    canvas.setPointerCapture(event.pointerId);
    strokes.push([]);
    extend(event);
  };
  canvas.onpointermove = (event) => canvas.hasPointerCapture(event.pointerId) && extend(event);
  byId("pad-clear").onclick = clear;
  byId("draw").onclick = () => {
    clear();
    dialog.showModal();
  };
  done.onclick = () => {
    paint(canvas, framed(strokes));
    canvas.toBlob((png) => png && use(new File([png], "drawing.png")));
  };
}

/**
 * The strokes scaled and moved as MNIST's are, wherever and however large they were drawn.
 * @param {Point[][]} strokes
 */
function framed(strokes) {
  const points = strokes.flat();
  // Each point stands for the ink between it and the one before, and the first for a dot.
  const inked = strokes.flatMap((stroke) =>
    stroke.map((to, at) => {
      const from = stroke[at - 1] ?? to;
      const ink = at ? Math.hypot(to.x - from.x, to.y - from.y) : PEN / 4;
      return { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2, ink };
    }),
  );
  const mass = inked.reduce((sum, { ink }) => sum + ink, 0);
  const measure = (/** @type {"x" | "y"} */ axis) => {
    const places = points.map((point) => point[axis]);
    const centre = inked.reduce((sum, point) => sum + point[axis] * point.ink, 0) / mass;
    return { extent: Math.max(...places) - Math.min(...places), centre };
  };
  const [across, down] = [measure("x"), measure("y")];
  const scale = (BOX - PEN) / Math.max(across.extent, down.extent, PEN);
  return strokes.map((stroke) =>
    stroke.map(({ x, y }) => ({
      x: 0.5 + scale * (x - across.centre),
      y: 0.5 + scale * (y - down.centre),
    })),
  );
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Point[][]} strokes
 */
function paint(canvas, strokes) {
  const context = canvas.getContext("2d");
  if (!context) return;
  context.reset();
  context.scale(canvas.width, canvas.height);
  context.fillRect(0, 0, 1, 1);
  Object.assign(context, {
    strokeStyle: "white",
    lineWidth: PEN,
    lineCap: "round",
    lineJoin: "round",
  });
  for (const stroke of strokes) {
    context.beginPath();
    // A line of no length is not drawn, so a dot starts a hair's breadth away.
    for (const { x, y } of stroke.slice(0, 1)) context.moveTo(x - 1e-4, y);
    for (const { x, y } of stroke) context.lineTo(x, y);
    context.stroke();
  }
}
