// SPDX-License-Identifier: MIT
// Draws sparklines, charts and stacked bars. Every vertical scale starts at zero.

import {html, svg} from './dom.js';
import * as format from './format.js';
import {knownValues} from './history.js';

const SIZE = 1000;  // of the square that the style sheet stretches
const LEAST_SPAN_SECONDS = 10;
const ROUND_TOPS = [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10];

function spanSeconds(history) { return Math.max(history.end - history.start, LEAST_SPAN_SECONDS); }

function peakOf(measure, track) {
    let peak = 0;

    for (const line of track.series.get(measure.name).values()) {
        for (let i = 0; i < track.times.length; i++) {
            peak = line[i] > peak ? line[i] : peak;
        }
    }
    return peak;
}

function roundTop(measure, peak) {
    const wanted = Math.max(peak * 1.05, measure.least ?? 0.1);
    const power = 10 ** Math.floor(Math.log10(wanted));

    return power * ROUND_TOPS.find(top => power * top >= wanted * 0.999);
}

// The outline and the area under it, each broken at the gaps. A lone point shows as a dot.
function pathsOf(line, xs, top) {
    let outline = '';
    let area = '';

    for (let i = 0; i < xs.length; i++) {
        const first = i;
        let points = '';

        for (; i < xs.length && !Number.isNaN(line[i]); i++) {
            points += ` ${xs[i]},${Math.round(SIZE * (1 - line[i] / top))}`;
        }
        if (points) {
            outline += `M${points}h0`;
            area += `M${xs[first]},${SIZE}${points}V${SIZE}z`;
        }
    }
    return {outline, area};
}

// Where there are several kinds of core, each keeps a colour of its own throughout the page.
export function coreColour(view, core) {
    return core && view.cores.length > 1 ? `colour-${1 + view.cores.indexOf(core) % 5}` :
                                           'colour-0';
}

function plot(view, measure, track, top, attributes) {
    const span = spanSeconds(view.history);
    const xs = track.times.map(time => Math.round(SIZE * (1 - (view.history.end - time) / span)));
    const node =
        svg('svg', {viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: 'none', ...attributes});
    const lines = track.series.get(measure.name);

    for (const [core, line] of lines) {
        const paths = pathsOf(line, xs, top);
        const colour = coreColour(view, core);

        if (lines.size === 1) {
            node.append(svg('path', {'class': `area ${colour}`, 'd': paths.area}));
        }
        node.append(svg('path', {'class': `line ${colour}`, 'd': paths.outline}));
    }
    return node;
}

export function sparkline(view, measure, track) {
    const top = Math.max(peakOf(measure, track) * 1.2, measure.least ?? 0.1);

    return plot(view, measure, track, top, {'class': 'sparkline', 'aria-hidden': 'true'});
}

export function key(colour, ...children) {
    return html('span', {'class': `key ${colour}`}, ...children);
}

function readings(view, measure, domain) {
    const values = knownValues(measure, domain);

    if (!measure.perCore || view.cores.length < 2 || !values.size) {
        return [measure.format([...values.values()][0])];
    }
    return view.cores.filter(core => values.has(core)).map(core => {
        const name = html('span', {'class': 'spoken'}, ` on ${core}`);

        return key(coreColour(view, core), measure.format(values.get(core)), name);
    });
}

export function chart(view, measure, track) {
    const peak = peakOf(measure, track);
    const top = roundTop(measure, peak);
    const span = format.duration(spanSeconds(view.history));
    const label = `${measure.label} over ${span}, at most ${measure.format(peak)}`;
    const reading = html('strong', {}, ...readings(view, measure, track.domain));

    return html(
        'figure', {'data-measure': measure.name},
        html('figcaption', {title: measure.help}, measure.label, reading),
        html('div', {'class': 'axis'}, measure.format(top)),
        plot(view, measure, track, top, {'role': 'img', 'aria-label': label}),
        html('div', {'class': 'axis'}, html('span', {}, `−${span}`), html('span', {}, 'latest')));
}

// Each part has a `share` of the whole bar, a `colour` and a `label`, which is text or a node.
export function stackedBar(parts) {
    const bar = html('div', {'class': 'bar', 'aria-hidden': 'true'});
    const legend = html('ul', {'class': 'legend'});

    for (const part of parts) {
        const piece = html('span', {'class': part.colour});

        piece.style.width = `${100 * part.share}%`;
        bar.append(piece);
        legend.append(html(
            'li', {}, key(part.colour, part.label), ' ',
            html('b', {}, format.percent(part.share))));
    }
    return [bar, legend];
}
