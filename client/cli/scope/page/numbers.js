// Rounds numbers, and writes them for people.

/** @type {[number, string][]} */
const PREFIXES = [
  [1e6, "M"],
  [1e3, "k"],
  [1, ""],
  [1e-3, "m"],
  [1e-6, "µ"],
  [1e-9, "n"],
];

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** @type {(count: number) => number[]} */
export const range = (count) => Array.from({ length: count }, (_, index) => index);

/** @param {number} value */
export function short(value, digits = 3) {
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  const text = size >= 1e6 || (size > 0 && size < 1e-3) ? rounded.toExponential() : String(rounded);
  return text.replace(/^-/, "−");
}

/**
 * Such as "12.5 µs" or "30 kHz".
 * @param {number} value
 * @param {"s" | "Hz"} unit
 */
export function quantity(value, unit) {
  const fits = PREFIXES.find(([size]) => Math.abs(value) >= 0.9995 * size && (unit === "Hz" || size <= 1));
  const [size, prefix] = fits ?? [1, ""];
  return `${short(value / size)} ${prefix}${unit}`;
}

/**
 * The least of 1, 2 and 5 times a power of ten that is not below a positive value.
 * @param {number} value
 */
export function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((step) => step * power >= value * 0.999) ?? 10);
}

/**
 * NaN if there are no values.
 * @param {number[]} values
 * @param {number} share from 0 to 1
 */
export function quantile(values, share) {
  return Float64Array.from(values).sort()[Math.round(share * (values.length - 1))] ?? Number.NaN;
}
