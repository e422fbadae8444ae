// Works out from a layout what a signal's channels are, and which view suits it.
/** @import {Dimension, Layout} from "./link.js" */

/**
 * @typedef {"traces" | "raster" | "heat" | "path" | "bars"} View
 *
 * @typedef {object} Signal
 * @property {Layout} layout
 * @property {Dimension} [frequency] of spectra
 * @property {Dimension} [sweep] the time within a row, if each row is a whole window or epoch
 * @property {Dimension[]} channelDims all the others
 * @property {string[]} channels a label for each combination of those
 * @property {string[]} series what is plotted: the frequencies of spectra, or else the channels
 */

/** @type {View[]} */
export const VIEWS = ["traces", "raster", "heat", "path", "bars"];
const MOST_TRACES = 128;
const MOST_BARS = 32;
const FASTEST_PATH_HERTZ = 100;

/**
 * @param {Layout} layout
 * @returns {Signal}
 */
export function describe(layout) {
  const frequency = layout.dims.find((dim) => dim.name === "freq" && dim.labels.length > 1);
  const sweep = frequency ? undefined : layout.dims.find((dim) => dim.name === "time" && dim.step > 0);
  const channelDims = layout.dims.filter((dim) => dim !== frequency && dim !== sweep);
  const [first = ["value"], ...others] = channelDims.map((dim) => dim.labels);
  const channels = others.reduce((all, next) => all.flatMap((a) => next.map((b) => `${a}/${b}`)), first);
  return { layout, frequency, sweep, channelDims, channels, series: frequency?.labels ?? channels };
}

/** @param {Signal} signal */
export function possibleViews(signal) {
  if (signal.frequency) return VIEWS.filter((view) => view === "heat");
  return VIEWS.filter((view) => view !== "path" || signal.channels.length > 1);
}

/**
 * @param {Signal} signal
 * @returns {View}
 */
export function bestView({ layout, frequency, sweep, channels }) {
  const hasClasses = layout.dims.some((dim) => /^(class|classes|target_freq)$/.test(dim.name));
  if (frequency) return "heat";
  if (layout.sparse || layout.dtype === "bool") return "raster";
  if (channels.length > MOST_TRACES) return "heat";
  if (sweep) return "traces";
  if (hasClasses && channels.length <= MOST_BARS) return "bars";
  return channels.length === 2 && layout.rate <= FASTEST_PATH_HERTZ ? "path" : "traces";
}

/**
 * The positions of the labels that contain any of a search's words. A word that is a whole label finds only
 * that one, so that "c1" need not bring "c10" along.
 * @param {string[]} labels
 * @param {string} search
 */
export function find(labels, search) {
  const lower = labels.map((label) => label.toLowerCase());
  const words = search.toLowerCase().match(/[^\s,]+/g) ?? [""];
  const parts = words.filter((word) => !word || !lower.includes(word));
  return lower.flatMap((label, index) =>
    words.includes(label) || parts.some((part) => label.includes(part)) ? [index] : [],
  );
}
