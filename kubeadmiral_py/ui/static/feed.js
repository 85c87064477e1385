// Keeps `state` in step with the server, which answers from its watches. A hidden tab asks for nothing.

import { ask, Refusal } from "./api.js";

const PAUSE = 500;
const PATIENCE = 10_000;

export const state = {
  source: null, // its name, whether it is live, and what is amiss with it
  overview: null, // the last that came, which stays on show when no new one does
  version: "",
  heard: 0, // when the server last answered
  trouble: null, // "silent" if it does not answer now, or else what it said was wrong
  resuming: false, // the tab was hidden, and nothing has come since
};

async function poll() {
  try {
    const { source, version, overview } = await ask("fleet", { seen: state.version }, AbortSignal.timeout(PATIENCE));
    Object.assign(state, { source, heard: Date.now() / 1000, trouble: null }, overview && { version, overview });
  } catch (error) {
    state.trouble = error instanceof Refusal ? error.message : "silent";
  }
  state.resuming = false;
}

export async function followServer(changed) {
  for (;;) {
    await poll();
    changed();
    // Until it has surveyed the fleet, the server itself waits before it answers.
    if (state.overview?.whole || state.trouble) await new Promise((resolve) => setTimeout(resolve, PAUSE));
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
      state.resuming = true;
      changed();
    }
  }
}
