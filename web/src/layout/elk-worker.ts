/** The layout worker as the site serves it. It is apart so that a build can leave ELK out. */

import ElkWorker from "elkjs/lib/elk-worker.min.js?worker";

export function elkWorker(): Worker {
  return new ElkWorker();
}
