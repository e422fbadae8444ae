// Looks over the rows in sight a few times a second: for the scales, and for channels that need attention.
/** @import {History} from "./history.js" */
import { quantile } from "./numbers.js";

const SAMPLED_VALUES = 8000;
const FEWEST_ROWS_FOR_FLAT = 8;

export class Survey {
  /** @type {number[]} each series' mean, on which its trace is centred */
  centres = [];
  /** @type {("flat" | "non-finite" | undefined)[]} */
  faults = [];
  /** The range of values that suits the height of one trace. */
  scale = 0;
  /** The least value of all. */
  least = 0;
  /** The range of the heat map's colours. */
  low = Number.NaN;
  high = Number.NaN;

  /**
   * @param {History} history
   * @param {Int32Array} slots
   * @param {number[]} shown
   */
  measureSeries(history, slots, shown) {
    const spreads = new Float64Array(history.width);
    const thicknesses = new Float64Array(history.width);
    this.least = Number.POSITIVE_INFINITY;
    for (let series = 0; series < history.width; series++) {
      const pairs = history.pairsOf(series);
      let [least, most, sum, count, hasNaN] = [
        Number.POSITIVE_INFINITY,
        Number.NEGATIVE_INFINITY,
        0,
        0,
        false,
      ];
      for (let row = 0; row < slots.length; row++) {
        const low = pairs[2 * slots[row]];
        const high = pairs[2 * slots[row] + 1];
        hasNaN ||= Number.isNaN(low);
        if (!(low <= high)) continue;
        least = Math.min(least, low);
        most = Math.max(most, high);
        sum += low + high;
        thicknesses[series] += high - low;
        count++;
      }
      spreads[series] = most - least;
      thicknesses[series] /= count;
      this.least = Math.min(this.least, least);
      const mean = sum / (2 * count);
      // A centre moves only when it must, or the traces would twitch.
      if (!(Math.abs(mean - this.centres[series]) <= 0.15 * spreads[series])) this.centres[series] = mean;
      const isFlat = count >= FEWEST_ROWS_FOR_FLAT && least === most;
      this.faults[series] = hasNaN ? "non-finite" : isFlat ? "flat" : undefined;
    }
    const usual =
      quantile(
        // Dense noise gets more room, or its traces would merge into one block.
        shown
          .map((series) => Math.max(spreads[series], 2 * thicknesses[series]))
          .filter((spread) => spread > 0),
        0.5,
      ) || 1;
    if (!(usual > 0.7 * this.scale && usual < 1.3 * this.scale)) this.scale = 1.05 * usual;
  }

  /**
   * @param {History} history
   * @param {Int32Array} slots
   * @param {number[]} shown
   * @param {(low: number, high: number) => number} heatOf
   */
  measureHeat(history, slots, shown, heatOf) {
    const values = [];
    const total = slots.length * shown.length;
    // An irrational step does not fall in with any rhythm of the signal.
    for (let at = 0; at < total; at += Math.max(1, (total / SAMPLED_VALUES) * Math.SQRT1_2)) {
      const slot = slots[Math.floor(at) % slots.length];
      const pairs = history.pairsOf(shown[Math.floor(at / slots.length)]);
      values.push(heatOf(pairs[2 * slot], pairs[2 * slot + 1]));
    }
    const finite = values.filter(Number.isFinite);
    const [low, high] = [quantile(finite, 0.02), quantile(finite, 0.997)];
    const drift = Math.abs(low - this.low) + Math.abs(high - this.high);
    if (!(drift < 0.25 * (high - low))) [this.low, this.high] = [low, high > low ? high : low + 1];
  }
}
