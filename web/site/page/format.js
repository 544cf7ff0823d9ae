/** @param {number} count */
export function bytes(count) {
  if (count < 1e3) return `${count} B`;
  const [size, unit] = count < 999_500 ? [count / 1e3, "kB"] : [count / 1e6, "MB"];
  return `${size.toFixed(size < 10 ? 1 : 0)} ${unit}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  return seconds < 100 ? `${seconds.toFixed(1)} s` : `${(seconds / 60).toFixed(1)} min`;
}

/** @param {number} seconds */
export function roughDuration(seconds) {
  return seconds < 100 ? `${Math.ceil(seconds)} s` : `${Math.round(seconds / 60)} min`;
}

/**
 * A decrypted value, without the stray digits that rounding to a decimal step leaves in binary.
 * @param {number} value
 */
export function number(value) {
  return String(Number(value.toPrecision(12)));
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} fraction */
export function percentage(fraction) {
  return `${(fraction * 100).toFixed(1)}%`;
}

/**
 * An error's message as a sentence. Those of the Rust crates start in lower case.
 * @param {unknown} error
 */
export function sentence(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? "" : ".");
}
