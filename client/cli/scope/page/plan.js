// Writes the pipeline with which the server cuts a signal down to what the screen can show.
/** @import {Signal} from "./signal.js" */
import { range } from "./numbers.js";

/**
 * @typedef {object} Plan
 * @property {string} pipeline
 * @property {number[]} series those that its rows hold, in order
 * @property {boolean} hasExtremes whether each comes as a minimum and a maximum
 * @property {number} samples how many of the signal's rows make one of its own
 * @property {number} duration of such a row, or 0 if rows come at no steady rate
 */

// In values a second. Below the first, channels that are out of sight come too, so that scrolling finds their
// past. Rows are made coarser to stay below the second.
const AMPLE_TRAFFIC = 250e3;
const MOST_TRAFFIC = 2e6;
const MOST_ROWS_IN_VIEW = 2000;
const SWEEPS_PER_SECOND = 10;

/** @param {string} text */
const quoted = (text) => `"${text.replace(/["\\]/g, "\\$&")}"`;

/**
 * It selects by ranges, since a lone number could be taken for a label.
 * @param {string} dimension
 * @param {number[]} positions ascending
 */
function slicer(dimension, positions) {
  const starts = positions.filter((position, index) => positions[index - 1] !== position - 1);
  const lasts = positions.filter((position, index) => positions[index + 1] !== position + 1);
  const ranges = starts.map((start, index) => `${start}:${lasts[index] + 1}`);
  return `slicer(axis=${quoted(dimension)}, selection="${ranges.join(",")}")`;
}

/**
 * The plan of a signal that comes as it is.
 * @param {Signal} signal
 * @returns {Plan}
 */
export function wholePlan({ layout, series }) {
  const duration = layout.rate ? 1 / layout.rate : 0;
  return { pipeline: "", series: range(series.length), hasExtremes: false, samples: 1, duration };
}

/**
 * @param {Signal} signal
 * @param {number[]} wanted the channels in sight, or of spectra those to take the median of
 * @param {number} span the seconds in sight
 * @param {number} capacity how many rows the page can keep
 * @returns {Plan}
 */
export function makePlan(signal, wanted, span, capacity) {
  const { layout, channelDims, frequency, sweep } = signal;
  const plan = wholePlan(signal);
  const stages = [];
  const rowRate = sweep
    ? SWEEPS_PER_SECOND * sweep.labels.length
    : Math.min(layout.rate, Math.min(MOST_ROWS_IN_VIEW, capacity / 2) / span);
  const canSlice = channelDims.length === 1 && wanted.length > 0 && wanted.length < signal.channels.length;
  if (canSlice && (frequency || !rowRate || 2 * rowRate * plan.series.length > AMPLE_TRAFFIC)) {
    stages.push(slicer(channelDims[0].name, wanted));
    if (!frequency) plan.series = wanted;
  }
  if (layout.dtype.startsWith("complex")) stages.push("abs");
  // A median, since one dead channel's -inf dB would take a mean with it.
  if (frequency)
    stages.push(...channelDims.map((dim) => `aggregate(axis=${quoted(dim.name)}, operation=nanmedian)`));

  const finalRate = sweep ? SWEEPS_PER_SECOND : Math.min(rowRate, MOST_TRAFFIC / (2 * plan.series.length));
  plan.samples = layout.rate ? Math.max(1, Math.ceil(layout.rate / finalRate - 1e-6)) : 1;
  plan.duration *= plan.samples;
  plan.hasExtremes = plan.samples > 1 && !sweep;
  if (plan.hasExtremes) {
    // The half sample keeps rounding from making the bin one sample short.
    const bin = `bin_duration=${(plan.samples + 0.5) / layout.rate}, fractional=false`;
    stages.push(`binned_aggregate(${bin}, operation=[min, max], newaxis=scope_extreme)`);
  } else if (plan.samples > 1) {
    stages.push(`downsample(factor=${plan.samples})`);
  }
  return { ...plan, pipeline: stages.join(" | ") };
}
