// The style sheet's colours, for the canvas.

/** @typedef {"plot" | "stripe" | "grid" | "text" | "muted" | "accent"} Plain */
/** @typedef {"reset" | "gap" | "trigger" | "notice" | "flat" | "non-finite" | "uncalibrated"} Meaningful */

/**
 * A colour as a canvas holds it in memory.
 * @param {string} colour as #rrggbb
 */
export function pixelOf(colour) {
  const rgb = Number.parseInt(colour.slice(1), 16);
  return 0xff000000 | ((rgb & 0xff) << 16) | (rgb & 0xff00) | (rgb >> 16);
}

/**
 * @param {number} under
 * @param {number} over
 * @param {number} share of `over`, from 0 to 1
 */
export function blend(under, over, share) {
  const weight = (share * 256) | 0;
  const redAndBlue = (Math.imul(over & 0xff00ff, weight) + Math.imul(under & 0xff00ff, 256 - weight)) >>> 8;
  const green = ((over & 0xff00) * weight + (under & 0xff00) * (256 - weight)) >>> 8;
  return 0xff000000 | (redAndBlue & 0xff00ff) | (green & 0xff00);
}

/** The theme that is in force when it is made. */
export class Theme {
  #style = getComputedStyle(document.body);
  /** @type {Record<string, string>} */
  #colours = {};
  #traces = this.#style.getPropertyValue("--traces").trim().split(/\s+/);
  font = this.#style.fontFamily;

  /** @param {Plain | Meaningful} name */
  colour(name) {
    this.#colours[name] ??= this.#style.getPropertyValue(`--${name}`).trim();
    return this.#colours[name];
  }

  /**
   * Among many series, neighbours share a colour, which makes them easier to count.
   * @param {number} series
   * @param {number} count
   */
  seriesColour(series, count) {
    const group = count <= 8 ? 1 : count <= 32 ? 4 : count <= 256 ? 8 : 32;
    return this.#traces[Math.floor(series / group) % this.#traces.length];
  }
}
