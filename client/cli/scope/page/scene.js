// What a view is given to draw, and what it hands back.
/** @import {History} from "./history.js" */
/** @import {Survey} from "./survey.js" */
/** @import {Theme} from "./theme.js" */

/**
 * A series in sight.
 * @typedef {{series: number, label: string, colour: string, flag?: "flat" | "non-finite" | "uncalibrated"}} Lane
 *
 * @typedef {object} Scene
 * @property {CanvasRenderingContext2D} context
 * @property {ImageData} image as large as the canvas, for a view that sets pixels itself
 * @property {Int32Array} pixels the same memory
 * @property {number} width in the screen's own pixels
 * @property {number} height
 * @property {number} ratio of those to CSS pixels
 * @property {Theme} theme
 * @property {History} history
 * @property {Survey} survey
 * @property {Int32Array} slots of the rows in sight
 * @property {Float64Array} starts where each of those begins and ends, in pixels from the left
 * @property {Float64Array} ends
 * @property {number[]} gridColumns
 * @property {Lane[]} lanes from the top
 * @property {number} gain
 * @property {Heat} heat
 *
 * How a row's extremes become a colour.
 * @typedef {{of: (low: number, high: number) => number, text: (heat: number) => string, title: string}} Heat
 *
 * What stands around the plot. A position is a share of the plot's width or height.
 * @typedef {{position: number, text: string}} Tick
 * @typedef {{from: number, to: number, gradient?: string, ticks: Tick[]}} Legend
 * @typedef {{legend?: Legend, across?: Tick[], down?: Tick[]}} Margins the ticks replace times and labels
 */

export {};
