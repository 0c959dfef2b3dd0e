// SPDX-License-Identifier: MIT
// The table of domains. It sorts and filters them all, but draws only one page, so that a refresh
// costs about the same on any host.

import {coreColour, key, sparkline} from './charts.js';
import {byId, html, nameElement, setChildren, setText, update} from './dom.js';
import * as format from './format.js';
import {MEASURES, valueOf} from './measures.js';

const PAGE_ROWS = 20;
const collator = new Intl.Collator('en', {numeric: true});

function someDomainHas(name) {
    return view => [...view.history.tracks.values()].some(track => track.series.get(name).size);
}

function drawName(view, {domain}) {
    const link = nameElement('a', format.printable(domain.name), {href: `#${domain.domid}`});
    // A busy domain flips between these two all the time.
    const isUsual = domain.state === 'running' || domain.state === 'blocked';

    return isUsual ? [link] : [link, html('span', {'class': 'tag'}, domain.state)];
}

function drawCore(view, track) {
    const core = track.domain.cores[0]?.core;

    return core ? [key(coreColour(view, core), core)] : [];
}

function measureColumn(measure) {
    const column = {
        label: measure.label,
        help: measure.help,
        value: domain => valueOf(measure, domain),
        format: measure.format,
        isShown: someDomainHas(measure.name),
    };

    if (measure.sparkline) {
        column.draw = (view, track) =>
            [sparkline(view, measure, track),
             html('span', {'class': measure.name}, measure.format(column.value(track.domain)))];
    }
    return column;
}

// A column has `format` for its value's text, or `draw` for more than that.
const COLUMNS = [
    {label: 'Name', isText: true, value: domain => domain.name, draw: drawName},
    {label: 'ID', rises: true, value: domain => domain.domid, format: format.whole},
    {
        label: 'Core',
        help: 'The kind of core on which it ran most, and which the ratios describe',
        isText: true,
        value: domain => domain.cores[0]?.core,
        draw: drawCore,
        isShown: view => view.cores.length > 1,
    },
    ...MEASURES.map(measureColumn),
    {
        label: 'Share',
        help: 'Its part of all domains’ memory traffic',
        value: domain => domain.memory_traffic_share,
        format: format.percent,
        isShown: someDomainHas('memory_bytes_per_second'),
    },
    {
        label: 'Coverage',
        help: 'The least share of its running time for which an event was counted',
        value: domain => domain.cores[0]?.least_coverage,
        format: format.percent,
        isShown: view => view.answer.pmu.available,
    },
];

export class DomainTable {
    // Calls redraw() when the user has changed what it should show.
    constructor(redraw) {
        this.table = byId('domains');
        this.sorted = COLUMNS.find(column => column.label === 'CPU');
        this.rising = false;
        this.page = 0;
        this.rows = new Map();
        this.headings = new Map(COLUMNS.map(column => [column, this.heading(column, redraw)]));

        const turnTo = page => {
            this.page = Math.max(page, 0);
            redraw();
        };
        byId('filter').addEventListener('input', () => turnTo(0));
        byId('previous').addEventListener('click', () => turnTo(this.page - 1));
        byId('next').addEventListener('click', () => turnTo(this.page + 1));
    }

    heading(column, redraw) {
        const button = html('button', {type: 'button', title: column.help ?? ''}, column.label);

        button.addEventListener('click', () => {
            this.rising = column === this.sorted ? !this.rising : column.isText || column.rises;
            this.sorted = column;
            this.page = 0;
            redraw();
        });
        return html('th', {'scope': 'col', 'class': column.isText ? 'text' : ''}, button);
    }

    // Absent values come last either way. Shares and rates that look alike are alike, or noise
    // would shuffle the rows at each refresh.
    order(tracks) {
        const column = this.sorted;
        const compare = column.isText ? collator.compare : (a, b) => a - b;
        const entries = tracks.map(track => {
            const value = column.value(track.domain) ?? null;

            return {track, value, text: column.isText ? value : column.format(value)};
        });
        const known = entries.filter(entry => entry.value !== null);
        const alike = new Map(known.map(entry => [entry.text, entry.value]));

        known.sort(
            (a, b) => (this.rising ? 1 : -1) * compare(alike.get(a.text), alike.get(b.text)));
        return [...known, ...entries.filter(entry => entry.value === null)].map(e => e.track);
    }

    row(view, track, columns) {
        let row = this.rows.get(track);

        if (row?.cells.length !== columns.length) {
            row = html(
                'tr', {}, html('th', {scope: 'row'}), ...columns.slice(1).map(() => html('td')));
        }
        row.setAttribute('aria-current', track.domain.domid === view.selected);
        columns.forEach((column, i) => {
            const cell = row.cells[i];

            cell.classList.toggle('text', Boolean(column.isText));
            if (column.draw) {
                update(cell, column.draw(view, track));
            } else {
                setText(cell, column.format(column.value(track.domain)));
            }
        });
        return row;
    }

    drawHeadings(columns) {
        for (const [column, heading] of this.headings) {
            const direction = this.rising ? 'ascending' : 'descending';

            heading.ariaSort = column === this.sorted ? direction : null;
        }
        setChildren(this.table.tHead.rows[0], columns.map(column => this.headings.get(column)));
    }

    drawPager(first, count) {
        byId('pager').hidden = count <= PAGE_ROWS;
        byId('no-match').hidden = count > 0;
        // Not `disabled`, which would drop the keyboard's focus.
        byId('previous').ariaDisabled = first === 0;
        byId('next').ariaDisabled = first + PAGE_ROWS >= count;
        setText(byId('range'), `${first + 1}–${Math.min(first + PAGE_ROWS, count)} of ${count}`);
    }

    draw(view) {
        const wanted = byId('filter').value.trim().toLowerCase();
        const matches = domain => String(domain.domid) === wanted ||
            format.printable(domain.name).toLowerCase().includes(wanted);
        const tracks = [...view.history.tracks.values()].filter(track => matches(track.domain));
        const columns = COLUMNS.filter(column => !column.isShown || column.isShown(view));

        this.page = Math.min(this.page, Math.max(Math.ceil(tracks.length / PAGE_ROWS) - 1, 0));
        const first = this.page * PAGE_ROWS;
        const shown = this.order(tracks).slice(first, first + PAGE_ROWS);

        this.drawHeadings(columns);
        this.drawPager(first, tracks.length);
        this.rows = new Map(shown.map(track => [track, this.row(view, track, columns)]));
        setChildren(this.table.tBodies[0], [...this.rows.values()]);
    }
}
