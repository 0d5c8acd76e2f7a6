/** Tells the open views that the server may now know better than they do. */

const PAUSE_MS = 200;
const changes = new EventTarget();

export const announceChange = () => void changes.dispatchEvent(new Event("change"));

/**
 * Runs `load` now, after every change, and whenever the returned function is called. Loads never
 * overlap, so an old answer cannot overwrite a newer one, and a burst of changes costs two.
 *
 * @param {() => Promise<void>} load
 * @param {(error: Error) => void} failed
 * @param {AbortSignal} [signal]
 */
export function keepCurrent(load, failed, signal) {
  let running = false;
  let stale = false;

  async function refresh() {
    stale = true;
    if (running) return;
    running = true;
    while (stale && !signal?.aborted) {
      stale = false;
      await load().catch(failed);
      if (stale) await new Promise((resume) => setTimeout(resume, PAUSE_MS));
    }
    running = false;
  }

  changes.addEventListener("change", refresh, { signal });
  queueMicrotask(refresh);
  return refresh;
}
