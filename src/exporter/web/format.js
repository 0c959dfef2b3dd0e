// SPDX-License-Identifier: MIT
// Turns numbers and names into text. A number that is not known becomes a dash.

const ABSENT = '–';
const INVISIBLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

function orAbsent(format) { return value => Number.isFinite(value) ? format(value) : ABSENT; }

// Three digits, or fewer below 1.
function digits(value) {
    const size = Math.abs(value);

    return value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

function withUnit(base, units) {
    return orAbsent(value => {
        let unit = 0;

        for (; Math.abs(value) >= 999.5 && unit < units.length - 1; unit++) {
            value /= base;
        }
        return (unit || !Number.isInteger(value) ? digits(value) : value) + units[unit];
    });
}

export const whole = orAbsent(String);
export const decimal = orAbsent(digits);
export const percent = orAbsent(ratio => (100 * ratio).toFixed(ratio >= 0.9995 ? 0 : 1) + '%');
export const large = withUnit(1000, ['', ' k', ' M', ' G', ' T']);
export const bytes = withUnit(1024, [' B', ' KiB', ' MiB', ' GiB', ' TiB']);
export const traffic = withUnit(1000, [' B/s', ' kB/s', ' MB/s', ' GB/s', ' TB/s']);

// The user's own metrics can have any size, and no unit that we know.
export function metric(name, value) {
    if (name.endsWith('bytes_per_second')) {
        return traffic(value);
    }
    return value && Math.abs(value) < 0.1 ? value.toPrecision(3) : large(value);
}

export function count(number, noun) { return `${number} ${noun}${number === 1 ? '' : 's'}`; }

export function duration(seconds) {
    if (seconds < 120) {
        return `${Number(seconds.toFixed(seconds < 1 ? 2 : 0))} s`;
    }
    return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

// Spells out the characters that could hide text or reorder it.
export function printable(text) {
    return text.replace(INVISIBLE, c => '\\u' + c.charCodeAt(0).toString(16).padStart(4, '0'));
}
