// The WebSocket to `axdsp watch`, and the messages on it. The page asks, the program answers with one report,
// and only then does the page ask again. So a page that stalls makes nothing pile up.

/**
 * A subscription that the page wants. One with a new id is begun, and one that is no longer listed is ended.
 * @typedef {object} Tap
 * @property {number} id
 * @property {string} stage
 * @property {string} pipeline
 * @property {"signal" | "layout" | "triggers"} gives "layout" stops after the first one
 *
 * @typedef {{name: string, labels: string[], start: number, step: number}} Dimension
 * @typedef {{text: string, dtype: string, sparse: boolean, rate: number, dims: Dimension[]}} Layout
 *   Its dims leave out the chunk dimension, and its rate is 0 unless rows are evenly spaced.
 *
 * @typedef {object} Stage
 * @property {string} name
 * @property {string} processor
 * @property {string[]} inputs
 * @property {string[]} outputs
 * @property {boolean} bypass
 * @property {number} seconds
 * @property {number} rate
 * @property {number} width
 *
 * @typedef {object} Session
 * @property {string[]} inputs
 * @property {string[]} outputs the signals that are sent back
 * @property {Stage[]} stages
 * @property {number} rate
 * @property {number} chunkRate
 * @property {number} load
 * @property {number} idle
 *
 * @typedef {{stage: string, channels: string[]}} Uncalibrated
 *
 * @typedef {{tap: number, time: number | null} & (
 *   | {kind: "layout", layout: Layout}
 *   | {kind: "rows", count: number, width: number}
 *   | {kind: "start"}
 *   | {kind: "end", why: string}
 *   | {kind: "dropped", count: number}
 *   | {kind: "stalled"}
 *   | {kind: "gap", seconds: number}
 *   | {kind: "reset", stage: string, others: number, reason: string, detail: string}
 *   | {kind: "remap", stage: string, added: number, removed: number}
 *   | {kind: "notice", stage: string, message: string}
 *   | {kind: "trigger", value: unknown}
 *   | {kind: "uncalibrated", stages: Uncalibrated[]}
 *   | {kind: "refused", message: string}
 * )} Happening
 *
 * @typedef {object} Report
 * @property {string} name
 * @property {string | null} lost why no server answers
 * @property {Session | null} [session] now and then; null if there is none
 * @property {Happening[]} happenings in order
 * @property {Float64Array} numbers for each row of the happenings in turn, its time and then its values
 */

const RETRY_MILLISECONDS = 2000;

/**
 * A message is the numbers, then the rest as JSON, and then the count of the numbers in four bytes.
 * @param {ArrayBuffer} bytes
 * @returns {Report}
 */
function decode(bytes) {
  const end = bytes.byteLength - 4;
  const numbers = new Float64Array(bytes, 0, new DataView(bytes).getUint32(end, true));
  const text = new TextDecoder().decode(new Uint8Array(bytes).subarray(numbers.byteLength, end));
  return { ...JSON.parse(text), numbers };
}

/**
 * Stays connected for as long as the page is open.
 * @param {{taps: () => Tap[], onReport: (report: Report) => void, onClose: () => void}} page
 */
export function connect(page) {
  const socket = new WebSocket(`ws://${location.host}${location.pathname}live`);
  const ask = () => socket.send(new TextEncoder().encode(`${JSON.stringify(page.taps())}\n`));
  socket.binaryType = "arraybuffer";
  socket.onopen = ask;
  socket.onmessage = (message) => {
    page.onReport(decode(message.data));
    ask();
  };
  socket.onclose = () => {
    page.onClose();
    setTimeout(() => connect(page), RETRY_MILLISECONDS);
  };
}
