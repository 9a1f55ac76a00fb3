// Shows the model anew when its file has changed, or when the host has loaded the page again.

import { errorText } from "./format.js";

/** @import { Session } from "./session.js" */

/** A host gives no warning before it drops the page, and a drag should not write at every frame. */
const WRITING_MS = 150;

/** Open the place that the host has kept, and give it each new one. @param {Session} session @param {NonNullable<Host["memory"]>} memory */
export function followMemory(session, memory) {
  const { start } = session.host;
  const kept = memory.read();
  if (kept?.model === start) session.visit(kept);
  else if (start !== null) session.open(start);
  let timer = 0;
  const write = () => {
    timer = 0;
    const { place } = session;
    if (place) memory.write(place);
  };
  session.on(["scene", "selection", "facts", "geometry"], () => (timer ||= setTimeout(write, WRITING_MS)));
}

/** @param {Session} session */
export async function followFile(session) {
  const { start, follows, changed } = session.host;
  if (!follows || !changed || start === null) return;
  /** What the file no longer holds. It is only hidden, so that the place is kept. @type {unknown} */
  let lost = null;
  const hideLost = () => document.body.classList.toggle("lost", session.view?.model === lost);
  session.on(["scene"], hideLost);
  try {
    for (;;) {
      await changed();
      if (!session.view) await session.open(start);
      else if (session.view.model.ref === start) {
        const { model } = session.view;
        await session.reopen();
        lost = model;
        hideLost();
      }
    }
  } catch (error) {
    session.report(`The file is no longer followed. ${errorText(error)}`);
  }
}
