/**
 * Makes something once, unless that fails.
 * @template T
 * @param {Map<string, Promise<T>>} made
 * @param {string} name
 * @param {() => Promise<T>} make
 */
export function once(made, name, make) {
  let promise = made.get(name);
  if (!promise) {
    made.set(name, (promise = make()));
    promise.catch(() => made.delete(name));
  }
  return promise;
}
