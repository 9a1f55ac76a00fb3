// Shows the model anew when its file has changed.

import { errorText } from "./format.js";

/** @import { Session } from "./session.js" */

/** @param {Session} session */
export async function followFile(session) {
  const { start, follows, changed } = session.host;
  if (!follows || !changed || start === null) return;
  try {
    for (;;) {
      await changed();
      if (!session.view) await session.open(start);
      else if (session.view.model.ref === start) await session.reopen();
    }
  } catch (error) {
    session.report(`The file is no longer followed. ${errorText(error)}`);
  }
}
