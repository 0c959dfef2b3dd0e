// SPDX-License-Identifier: MIT
// The chosen domain: its top-down bar, its charts, and every count with its coverage.

import {chart, coreColour, key, stackedBar} from './charts.js';
import {byId, html, setText, update} from './dom.js';
import * as format from './format.js';
import {MEASURES} from './measures.js';

const TOPDOWN = [
    {name: 'topdown_retiring_ratio', label: 'Retiring', colour: 'colour-2'},
    {name: 'topdown_bad_speculation_ratio', label: 'Bad speculation', colour: 'colour-4'},
    {name: 'topdown_frontend_bound_ratio', label: 'Front-end bound', colour: 'colour-0'},
    {name: 'topdown_backend_bound_ratio', label: 'Back-end bound', colour: 'colour-1'},
];

function topdownOf(usage) {
    const parts = TOPDOWN.map(part => ({...part, share: usage.metrics[part.name]}));
    const note = `issue slots on ${usage.core}, coverage ${format.percent(usage.coverage.topdown)}`;

    if (!parts.every(part => Number.isFinite(part.share))) {
        return [];
    }
    return [html('h3', {}, 'Top-down ', html('small', {}, note)), ...stackedBar(parts)];
}

// The first cell of each row is its heading.
function tableOf(caption, headings, rows) {
    const heading = (text, i) => html('th', {'scope': 'col', 'class': i ? '' : 'text'}, text);
    const cell = (text, i) =>
        i ? html('td', {}, text) : html('th', {'scope': 'row', 'class': 'text'}, text);

    return html(
        'table', {}, html('caption', {}, caption),
        html('thead', {}, html('tr', {}, ...headings.map(heading))),
        html('tbody', {}, ...rows.map(row => html('tr', {}, ...row.map(cell)))));
}

function countTablesOf(usage) {
    const metrics = Object.entries(usage.metrics)
                        .filter(entry => entry[1] !== null)
                        .map(entry => [entry[0], format.metric(...entry)]);
    const events = usage.events.map(event => {
        const coverage = event.exact ? 'exact' : format.percent(event.coverage);

        return [event.event, event.mode, format.large(event.per_second), coverage];
    });

    return [
        tableOf(`Metrics on ${usage.core}`, ['Metric', 'Value'], metrics),
        tableOf(`Events on ${usage.core}`, ['Event', 'Mode', 'Per second', 'Coverage'], events),
    ];
}

function describe(domain) {
    const size =
        `${format.count(domain.online_vcpus, 'vCPU')} · ${format.bytes(domain.memory_bytes)}`;

    return `ID ${domain.domid} · ${size} · ${domain.uuid}`;
}

function drawCharts(view, track) {
    const measures = MEASURES.filter(measure => track.series.get(measure.name).size);
    const charts = measures.map(measure => chart(view, measure, track));

    if (view.cores.length > 1) {
        const keys = view.cores.map(core => html('li', {}, key(coreColour(view, core), core)));

        charts.push(html('ul', {'class': 'legend', 'aria-label': 'Kinds of core'}, ...keys));
    }
    update(byId('charts'), charts);
}

export function drawDetail(view) {
    const track = view.history.tracks.get(view.selected);

    byId('detail').hidden = view.selected === null;
    byId('detail-body').hidden = !track;
    setText(
        byId('detail-name'),
        track ? format.printable(track.domain.name) : `Domain ${view.selected}`);
    setText(byId('detail-about'), track ? describe(track.domain) : 'There is no such domain now.');
    if (!track) {
        return;
    }
    // It comes from a request of its own, which may have been about another domain.
    const isCurrent = view.detail?.domid === track.domain.domid &&
        view.detail.generation === track.domain.generation;
    const usages =
        (isCurrent ? [...view.detail.cores] : []).sort((a, b) => a.core.localeCompare(b.core));

    drawCharts(view, track);
    update(byId('topdown'), usages.flatMap(topdownOf));
    byId('counts').hidden = !usages.length;
    update(byId('count-tables'), usages.flatMap(countTablesOf));
}
